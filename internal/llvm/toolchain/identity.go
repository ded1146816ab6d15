package toolchain

import (
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Hash identifies LLVM by the contents of the tools that tests use and of the
// libraries that those load.
func (l *LLVM) Hash() (string, error) {
	if _, err := l.dir(); err != nil {
		return "", err
	}
	var parts []string
	hashes := map[string]string{}
	for _, name := range []string{"clang", "ld.lld", "llvm-mc", "llvm-objdump", "llvm-readelf"} {
		tool, err := l.Tool(name)
		if err != nil {
			continue // the test that needs it will say so
		}
		for _, path := range append(l.cache.Libraries(tool, os.Environ()), tool) {
			if hashes[path] == "" {
				if hashes[path], err = l.cache.HashFile(path); err != nil {
					return "", err
				}
			}
			parts = append(parts, hashes[path])
		}
	}
	return files.HashStrings(parts...), nil
}

// An identity stands for a tool in the cache's keys. It covers the contents of the
// tool and of all that it loads or reads unasked, and not where any of those lie.
type identity struct {
	hash string
	// stamps is what the files at paths were like before they were read.
	paths  []string
	stamps string
}

// current reports whether the tool is still the one that was identified.
func (id *identity) current() bool { return files.Stamps(id.paths...) == id.stamps }

// identify returns nil for a tool whose results cannot be cached. It looks at each tool once a run.
func (l *LLVM) identify(tool string, env proc.Env) *identity {
	// Each script has a HOME of its own, so this is not remembered.
	if filepath.Base(tool) == "clang" && hasClangConfig(filepath.Join(env.Get("HOME"), ".config", "clang")) {
		return nil
	}
	env = env.Only(func(key string) bool { return strings.HasPrefix(key, "LD_") })
	once, _ := l.identities.LoadOrStore(tool+"\x00"+strings.Join(env, "\x00"), sync.OnceValue(func() *identity {
		return l.newIdentity(tool, env)
	}))
	return once.(func() *identity)()
}

func (l *LLVM) newIdentity(tool string, env proc.Env) *identity {
	name := filepath.Base(tool)
	programs := []string{tool}
	var paths []string
	if name == "clang" {
		if slices.ContainsFunc([]string{realDir(tool), filepath.Dir(tool), "/etc/clang"}, hasClangConfig) {
			return nil
		}
		programs, paths = append(programs, filepath.Join(filepath.Dir(tool), "ld.lld")), clangFiles(tool)
	}
	for _, program := range programs {
		if !files.HasPrefix(program, elf.ELFMAG) { // a script could run anything
			return nil
		}
		paths = slices.Concat(paths, []string{program}, l.cache.Libraries(program, env))
	}
	// clang and its linker load the same libraries.
	seen := map[string]bool{}
	paths = slices.DeleteFunc(paths, func(path string) (again bool) {
		again, seen[path] = seen[path], true
		return again
	})
	stamps := files.Stamps(paths...)
	hash, err := l.cache.Identify(stamps, paths)
	if err != nil {
		return nil
	}
	return &identity{hash: files.HashStrings(name, hash), paths: paths, stamps: stamps}
}

// hasClangConfig reports whether clang would read a configuration file in dir, which may add any flag.
func hasClangConfig(dir string) bool {
	if _, err := os.Stat(dir); err != nil {
		return false
	}
	names := []string{"clang"}
	for _, target := range []string{triple, "x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu"} {
		names = append(names, target, target+"-clang")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name+".cfg"))
		return err == nil
	})
}

// clangFiles lists what clang reads or runs unasked.
func clangFiles(clang string) []string {
	bin := realDir(clang)
	var paths []string
	add := func(dir, pattern string) {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	add(filepath.Dir(bin), "lib/clang/*/include/opencl-c-base.h")
	add(bin, "*.cfg") // distributions ship such files for their own host triple
	add(bin, "ld.lld")
	add(bin, "lld")
	return paths
}
