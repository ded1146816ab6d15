package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

// A host library whose device code was moved into kpack archives says where in this section.
const (
	referenceSection = ".rocm_kpack_ref"
	maxReference     = 1 << 20
	// targetMark stands for any target in a search path.
	targetMark = "@GFXARCH@"
)

// reference scans a library's own entries in every archive that ROCm's loader could take them from.
func (s *scanner) reference(p part) error {
	binary, searchPaths, err := readReference(p)
	if err != nil {
		return err
	}
	archives := findArchives(p.File, searchPaths)
	if len(archives) == 0 {
		return fmt.Errorf("its device code is in a kpack archive, and there is none at %s", strings.Join(searchPaths, " or "))
	}
	before := s.found
	for _, path := range archives {
		s.file(path, p.named(filepath.Base(path)), func(archive part) error {
			k, err := readKpack(archive)
			if err != nil {
				return err
			}
			s.kpackEntries(k, slices.DeleteFunc(k.entries, func(e kpackEntry) bool { return !e.belongsTo(binary) }))
			return nil
		})
	}
	if s.found == before {
		return fmt.Errorf("its device code, %s, is not in %s", binary, strings.Join(archives, " or "))
	}
	return nil
}

func (e kpackEntry) belongsTo(binary string) bool {
	unit, named := strings.CutPrefix(e.binary, binary+"#")
	return e.binary == binary || named && strings.Trim(unit, "0123456789") == ""
}

// readReference returns the library's name in the archives, and where the loader looks for those.
func readReference(p part) (binary string, searchPaths []string, err error) {
	if p.File == "" {
		return "", nil, errInsideCompressed
	}
	fields, err := p.messagePack(maxReference)
	if err != nil {
		return "", nil, err
	}
	binary, _ = fields.Get("kernel_name").Text()
	for _, item := range fields.Get("kpack_search_paths").Items() {
		if path, _ := item.Text(); path != "" {
			searchPaths = append(searchPaths, path)
		}
	}
	if binary == "" || len(searchPaths) == 0 {
		return "", nil, errors.New("it lacks its kernel_name or its kpack_search_paths")
	}
	if replacement := loaderPaths("ROCM_KPACK_PATH"); len(replacement) > 0 {
		return binary, replacement, nil
	}
	return binary, append(loaderPaths("ROCM_KPACK_PATH_PREFIX"), searchPaths...), nil
}

// loaderPaths returns the archives that a variable names. Unlike a library's
// own paths, they are relative to the working directory.
func loaderPaths(variable string) []string {
	var paths []string
	for _, path := range filepath.SplitList(os.Getenv(variable)) {
		if abs, err := filepath.Abs(path); path != "" && err == nil {
			paths = append(paths, abs)
		}
	}
	return paths
}

// findArchives returns each file that exists at a search path, once.
func findArchives(library string, searchPaths []string) []string {
	// A path is relative to where the library really lies, whichever link led to it.
	if real, err := filepath.EvalSymlinks(library); err == nil {
		library = real
	}
	// Only the mark is a wildcard; the directory may well have brackets in its name.
	toPattern := strings.NewReplacer(targetMark, "*", "*", "[*]", "?", "[?]", "[", "[[]")
	var found []string
	for _, path := range searchPaths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(library), path)
		}
		matches, _ := filepath.Glob(toPattern.Replace(path))
		for _, match := range matches {
			if !slices.ContainsFunc(found, func(known string) bool { return files.Same(known, match) }) {
				found = append(found, match)
			}
		}
	}
	return found
}
