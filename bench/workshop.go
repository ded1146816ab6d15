//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

// The mix of comgr's own suite: about one test in twelve is HIP.
var copies = map[string]int{"clause.s": 33, "ds.s": 33, "hip.hip": 6}

var workers = strconv.Itoa(runtime.NumCPU())

// A workshop is a temporary directory with the tests, the stand-in for comgr, and the caches.
type workshop struct {
	dir, llvm       string
	tests, rewrites int
	// tree is laid out as comgr's build tree, with the library and its driver.
	tree, library, driver string
	libLLVM               string
	builds                int
}

func newWorkshop() *workshop {
	w := &workshop{dir: must(os.MkdirTemp("", "bench-"))}
	w.llvm = must(toolchain.New(os.Getenv("HOTLIT_LLVM"), nil).Dir())
	check(os.Setenv("HOTLIT_CACHE", w.path("cache")))
	w.writeSuites()
	w.buildStandIn()
	w.copyToAnotherMachine()
	w.hotlit("builtin", w.path("lit"))()
	w.hotlit(w.library, w.path("lit"))()
	check(os.Rename(w.path("cache"), w.path("saved")))
	return w
}

func (w *workshop) path(name string) string { return filepath.Join(w.dir, name) }
func (w *workshop) tool(name string) string { return filepath.Join(w.llvm, name) }

// writeSuites gives each copy another constant, so that no test finds another's work in the cache.
func (w *workshop) writeSuites() {
	check(os.Mkdir(w.path("lit"), 0o777))
	check(os.Mkdir(w.path("stanza"), 0o777))
	check(os.WriteFile(w.path("lit/lit.cfg.py"), must(os.ReadFile("bench/lit.cfg.py")), 0o666))
	for name, n := range copies {
		stanza := strings.TrimSuffix(name, filepath.Ext(name)) + ".txtar"
		for dir, file := range map[string]string{"lit": name, "stanza": stanza} {
			template := string(must(os.ReadFile(filepath.Join("bench", dir, file))))
			for i := range n {
				text := strings.ReplaceAll(template, "0x1234", fmt.Sprintf("%#x", 0x1000+i))
				check(os.WriteFile(w.path(fmt.Sprintf("%s/%d-%s", dir, i, file)), []byte(text), 0o666))
			}
			w.rewrites += n * strings.Count(template, "RUN: hotswap-rewrite")
		}
		w.tests += n
	}
}

func (w *workshop) buildStandIn() {
	libraries := files.Libraries(w.tool("llvm-objdump"), os.Environ())
	i := slices.IndexFunc(libraries, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "libLLVM") })
	if i < 0 {
		log.Fatalf("the stand-in for comgr needs a shared libLLVM, and the tools in %s load none", w.llvm)
	}
	w.libLLVM, w.tree = libraries[i], w.path("build")
	w.library, w.driver = filepath.Join(w.tree, "libamd_comgr.so"), filepath.Join(w.tree, "test-lit", "hotswap-rewrite")
	check(os.MkdirAll(filepath.Dir(w.driver), 0o777))
	w.rebuildLibrary()
	run(nil, "cc", "-O2", "bench/library/driver.c", w.library, "-o", w.driver)
	run(nil, w.tool("clang"), slices.Concat(assemblyFlags, []string{"bench/lit/ds.s", "-o", w.path("in.co")})...)
}

func (w *workshop) rebuildLibrary() {
	w.builds++
	run(nil, "cc", "-O2", "-shared", "-fPIC", "-Iexamples", fmt.Sprint("-DBUILD=", w.builds), "bench/library/rewriter.c",
		"-Wl,--no-as-needed", w.libLLVM, "-Wl,-rpath,"+filepath.Dir(w.libLLVM), "-o", w.library)
}

// copyToAnotherMachine gives the tests, LLVM and every library that it loads a new place and a new inode.
func (w *workshop) copyToAnotherMachine() {
	bin, lib := w.path("elsewhere/llvm/bin"), w.path("elsewhere/llvm/lib")
	check(os.MkdirAll(bin, 0o777))
	check(os.MkdirAll(lib, 0o777))
	tools := must(filepath.Glob(w.tool("*.cfg")))
	var libraries []string
	for _, name := range []string{"clang", "lld", "llvm-objdump", "llvm-readelf"} {
		tools = append(tools, w.tool(name))
		libraries = append(libraries, files.Libraries(w.tool(name), os.Environ())...)
	}
	copyInto := func(dir string, paths ...string) { run(nil, "cp", append([]string{"-RLpu", "-t", dir}, paths...)...) }
	copyInto(bin, tools...)
	check(os.Symlink("lld", filepath.Join(bin, "ld.lld")))
	for _, library := range libraries {
		copyInto(lib, library)
	}
	for _, headers := range must(filepath.Glob(w.tool("../lib/clang/*/include"))) {
		version := filepath.Join(lib, "clang", filepath.Base(filepath.Dir(headers)))
		check(os.MkdirAll(version, 0o777))
		copyInto(version, headers)
	}
	copyInto(w.path("elsewhere"), w.path("lit"))
}

func (w *workshop) emptyCache() { check(os.RemoveAll(w.path("cache"))) }

// restoreCache brings back the cache of one run on the first machine.
func (w *workshop) restoreCache() {
	w.emptyCache()
	check(os.CopyFS(w.path("cache"), os.DirFS(w.path("saved"))))
}

func (w *workshop) lit(driverDir, tests string) func() kib {
	env := []string{"PATH=" + driverDir + ":" + os.Getenv("PATH"), "HOTLIT_REWRITER=builtin"}
	return func() kib {
		return run(env, w.tool("lit"), "-j", workers, "-Dllvm="+w.llvm, "-Dscratch="+w.path("scratch"), tests)
	}
}

func (w *workshop) hotlit(rewriter, tests string) func() kib {
	return func() kib { return run(nil, "bin/hotlit", "run", "-j", workers, "--rewriter", rewriter, tests) }
}

func (w *workshop) hotlitElsewhere() kib {
	env := []string{"HOTLIT_LLVM=" + w.path("elsewhere/llvm"), "LD_LIBRARY_PATH=" + w.path("elsewhere/llvm/lib"), "HOME=" + w.path("elsewhere")}
	return run(env, "bin/hotlit", "run", "-j", workers, "--rewriter", "builtin", w.path("elsewhere/lit"))
}

var assemblyFlags = []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nostdlib"}

// llvmAlone starts the compilers and dumpers that the LIT files name, and nothing else.
func (w *workshop) llvmAlone() kib {
	sources := must(filepath.Glob(w.path("lit/*-*")))
	return onEachCore(len(sources), func(i int) kib {
		object := w.path(fmt.Sprint(i, ".co"))
		flags, hip := assemblyFlags, filepath.Ext(sources[i]) == ".hip"
		if hip {
			flags = toolchain.HIPFlags
		}
		peak := run(nil, w.tool("clang"), append([]string{sources[i], "-o", object}, flags...)...)
		run(nil, w.tool("llvm-objdump"), "-d", object)
		if hip {
			run(nil, w.tool("llvm-readelf"), "-h", object)
		}
		return peak
	})
}

// emptyOutputs lets the driver write new files, as it does in a test.
func (w *workshop) emptyOutputs() {
	check(os.RemoveAll(w.path("outputs")))
	check(os.Mkdir(w.path("outputs"), 0o777))
}

func (w *workshop) drive(job, calls int) kib {
	output := w.path(fmt.Sprint("outputs/", job))
	return run(nil, w.driver, w.path("in.co"), hotswap.GFX1250, hotswap.GFX1250, "--output", output, "--calls", strconv.Itoa(calls))
}

// driverAlone starts the driver as often as the LIT files do, and nothing else.
func (w *workshop) driverAlone() kib {
	return onEachCore(w.rewrites, func(i int) kib { return w.drive(i, 1) })
}

// libraryAlone loads the library once on each core, and shares the suite's calls among them.
// Each call reads its input and writes its output, which is the work of the driver that the tests name.
func (w *workshop) libraryAlone() kib {
	cores := min(runtime.NumCPU(), w.rewrites)
	return onEachCore(cores, func(i int) kib { return w.drive(i, (w.rewrites+i)/cores) })
}
