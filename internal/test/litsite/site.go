// Package litsite reads lit's configuration files as data. None is ever run.
//
// CMake writes comgr's site file, lit.site.cfg.py, into the build tree's
// test-lit directory. It says where the tests and LLVM are, and what was built.
package litsite

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

// Name is the site file's name.
const Name = "lit.site.cfg.py"

// LocalFile is the name of the configuration that a directory of tests may have.
const LocalFile = "lit.local.cfg"

const toolsSetting = "llvm_tools_dir"

// A Site is one build tree's site file.
type Site struct {
	// Dir holds the file, and the test programs.
	Dir string
	// Sources is the directory of the tests.
	Sources string
	// Features says of each feature that the build decides whether it holds.
	Features map[string]bool
}

// Find returns the site at or above an absolute path, which need not exist. It
// returns nil if there is none, or if the nearest site file is not comgr's.
func Find(path string) (*Site, error) {
	dir, found := nearest(path, Name, suiteFile)
	if !found || !exists(filepath.Join(dir, Name)) {
		return nil, nil
	}
	config, err := readSettings(filepath.Join(dir, Name))
	if err != nil {
		return nil, err
	}
	sources, isComgrs := config["my_src_root"]
	if !isComgrs {
		return nil, nil
	}
	site := &Site{Dir: dir}
	if site.Sources, err = sources.text(); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(site.Sources) {
		return nil, sources.notA("an absolute path")
	}
	if tools, given := config[toolsSetting]; given {
		if _, err := tools.text(); err != nil { // else Tools would pass over it in silence
			return nil, err
		}
	}
	site.Features, err = features(config)
	return site, err
}

// Tools returns the directory of LLVM's programs if a site file in dir names one, and else "".
func Tools(dir string) string {
	config, _ := readSettings(filepath.Join(dir, Name))
	tools, _ := config[toolsSetting].text()
	return tools
}

// Source returns the test or the directory of tests for which a path under Dir stands, as it does for lit.
func (s *Site) Source(path string) (string, error) {
	if !exists(s.Sources) {
		return "", fmt.Errorf("%s puts the tests in %s, which does not exist; run CMake again, or name the tests and give --rewriter",
			filepath.Join(s.Dir, Name), s.Sources)
	}
	inSuite, err := filepath.Rel(s.Dir, path)
	return filepath.Join(s.Sources, inSuite), err
}

// MayReadParams reports whether the site file, or a configuration among the sources, may look at lit's -D.
func (s *Site) MayReadParams() (may bool) {
	mentionsParams := func(file string) bool {
		text, err := files.Read(file, maxFile)
		return err != nil || bytes.Contains(text, []byte("params"))
	}
	err := filepath.WalkDir(s.Sources, func(path string, _ fs.DirEntry, err error) error {
		name := filepath.Base(path)
		may = may || (name == suiteFile || name == LocalFile) && mentionsParams(path)
		return err
	})
	return may || err != nil || mentionsParams(filepath.Join(s.Dir, Name))
}

// embeddedRuntimes gives the libraries that comgr must embed for each feature.
var embeddedRuntimes = map[string][]string{
	"comgr-has-amdgpu-profile-runtime":       {"libclang_rt.profile.a"},
	"comgr-has-embedded-amdgpu-asan-runtime": {"libclang_rt.asan.a", "libclang_rt.asan_static.a"},
}

func features(config settings) (map[string]bool, error) {
	holds := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		features, inverted := switchedBy(name)
		for _, feature := range features {
			on, err := config[name].boolean()
			if err != nil {
				return nil, err
			}
			holds[feature] = on != inverted
		}
	}
	if listing, given := config["comgr_resource_dir_file"]; given {
		return holds, addRuntimes(holds, listing)
	}
	return holds, nil
}

// switchedBy returns the features that a setting turns on, or if inverted off.
func switchedBy(name string) (features []string, inverted bool) {
	switch name {
	case "comgr_disable_spirv":
		return []string{"comgr-has-spirv"}, true
	case "comgr_enable_hotswap_transpile": // revisions differ in the feature's name
		return []string{"comgr-has-hotswap-transpile", "comgr-hotswap-transpile"}, false
	}
	// The usual form: comgr_spirv_backend_available is comgr-has-spirv-backend.
	subject, isComgrs := strings.CutPrefix(name, "comgr_")
	subject, isSwitch := strings.CutSuffix(subject, "_available")
	if !isComgrs || !isSwitch {
		return nil, false
	}
	return []string{"comgr-has-" + strings.ReplaceAll(subject, "_", "-")}, false
}

// addRuntimes looks into the generated source file that lists what comgr embeds.
func addRuntimes(holds map[string]bool, file setting) error {
	const maxListing = 1 << 30
	path, err := file.text()
	if err != nil || !exists(path) {
		return err
	}
	listing, err := files.Read(path, maxListing)
	for feature, libraries := range embeddedRuntimes {
		isMissing := func(library string) bool { return !bytes.Contains(listing, []byte(library)) }
		holds[feature] = !slices.ContainsFunc(libraries, isMissing)
	}
	return err
}

// nearest returns the first directory at or above path that holds one of the names.
func nearest(path string, names ...string) (dir string, found bool) {
	for dir := path; ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
