package suite

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/litsite"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// findSite returns the build tree that the paths lead into, if any, and the
// paths with the sources in that tree's place.
func findSite(paths []string) (site *litsite.Site, sources []string, err error) {
	for _, path := range paths {
		absolute := proc.Abs("", path)
		own, err := litsite.Find(absolute)
		if err != nil {
			return nil, nil, err
		}
		// A test that really lies in the build tree stands for itself.
		if own == nil || isFile(path) && isTest(path) {
			sources = append(sources, path)
			continue
		}
		if site = cmp.Or(site, own); site.Dir != own.Dir {
			return nil, nil, fmt.Errorf("%s and %s are two build trees; run them apart", site.Dir, own.Dir)
		}
		source, err := site.Source(absolute)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, fromHere(source))
	}
	return site, sources, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// fromHere makes a path relative if it is under the working directory, so
// that tests have the same names, and shards, in any checkout.
func fromHere(path string) string {
	if here := proc.Abs("", "."); files.Within(here, path) {
		path, _ = filepath.Rel(here, path)
	}
	return path
}

// localConfigs returns a note for each lit.local.cfg under the paths. One may add tests or features, and none is run.
func localConfigs(paths []string) (notes []string) {
	for _, root := range paths {
		// Discover reports what cannot be read.
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == litsite.LocalFile {
				notes = append(notes, fmt.Sprintf("%s is Python, and was not run; what it sets belongs in %s", path, config.Name))
			}
			return nil
		})
	}
	return notes
}

// useSite turns what the build tree says into flags. So a rerun, a bundle and a state file all have it.
func (o *Options) useSite(site *litsite.Site) error {
	tree := filepath.Dir(site.Dir)
	llvm := rewriter.TreeLLVM(tree)
	if o.Rewriter == "" {
		// The tree's library must not serve in the place of a driver that lit would miss.
		if driver := rewriter.TreeDriver(tree); !isFile(driver) {
			return fmt.Errorf("%s is not built; build it, or give --rewriter", driver)
		}
		o.Rewriter = fromHere(tree) + string(os.PathSeparator) // the slash keeps a tree named builtin a path
	}
	if llvm != "" {
		o.LLVM = cmp.Or(o.LLVM, llvm)
		site.Features["comgr-has-llc"] = isFile(filepath.Join(llvm, "llc"))
	}
	var changes []string
	byDefault := new(config.Config).AvailableFeatures()
	for _, feature := range slices.Sorted(maps.Keys(site.Features)) {
		switch holds, isDefault := site.Features[feature], slices.Contains(byDefault, feature); {
		case holds && !isDefault:
			changes = append(changes, feature)
		case !holds && isDefault:
			changes = append(changes, config.Without+feature)
		}
	}
	o.Settings.Features = append(changes, o.Settings.Features...)
	return nil
}
