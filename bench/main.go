//go:build linux

// Command bench times hotlit beside LLVM's lit on the same files, and prints a table.
// Run it with make bench, from the root of the tree.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
)

const rounds = 7

// The mix of comgr's own suite: about one test in twelve is HIP.
var copies = map[string]int{"clause.s": 33, "ds.s": 33, "hip.hip": 6}

type bench struct {
	dir, llvm, jobs string
	builds          int
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	b := &bench{dir: must(os.MkdirTemp("", "hotlit-bench-")), jobs: strconv.Itoa(runtime.NumCPU())}
	defer func() { _ = os.RemoveAll(b.dir) }()
	b.llvm = must(toolchain.New(os.Getenv("HOTLIT_LLVM"), nil).Dir())
	check(os.Setenv("PATH", must(filepath.Abs("bin"))+":"+os.Getenv("PATH")))
	check(os.Setenv("HOTLIT_CACHE", b.path("cache")))
	tests := b.writeSuites()
	b.rebuildLibrary()

	library, one := b.path("libamd_comgr.so"), b.path("lit/0-ds.s")
	nothing, emptyCache := func() {}, func() { check(os.RemoveAll(b.path("cache"))) }
	fmt.Printf("%d tests, %s workers, median of %d alternating runs; memory is that of the largest process\n\n", tests, b.jobs, rounds)
	fmt.Println("| Case | lit | hotlit | Ratio | Memory, lit | Memory, hotlit |\n|---|---|---|---|---|---|")
	for _, c := range []struct {
		name, rewriter, lit string
		before              func()
		ours                func() sample
	}{
		{"Whole suite, empty cache", "builtin", b.path("lit"), emptyCache, b.hotlit(b.path("lit"))},
		{"The same as stanzas, empty cache", "builtin", b.path("lit"), emptyCache, b.hotlit(b.path("stanza"))},
		{"Whole suite again, built-in rewriter", "builtin", b.path("lit"), nothing, b.hotlit(b.path("lit"))},
		{"Whole suite, library rebuilt", library, b.path("lit"), b.rebuildLibrary, b.hotlit(b.path("lit"))},
		{"One test again, built-in rewriter", "builtin", one, nothing, b.hotlit(one)},
		{"One test again, library", library, one, nothing, b.hotlit(one)},
		{"Floor: only the suite's LLVM processes", "builtin", b.path("lit"), nothing, b.llvmAlone},
	} {
		check(os.Setenv("HOTLIT_REWRITER", c.rewriter))
		c.ours() // fills the cache, for the cases that keep it
		var theirs, ours samples
		for range rounds {
			c.before()
			ours.add(c.ours())
			theirs.add(run(filepath.Join(b.llvm, "lit"), "-j", b.jobs, "-Dllvm="+b.llvm, "-Dscratch="+b.path("scratch"), c.lit))
		}
		fmt.Printf("| %s | %d ms | %d ms | %.2f | %d MB | %d MB |\n", c.name, theirs.median().Milliseconds(), ours.median().Milliseconds(),
			float64(theirs.median())/float64(ours.median()), theirs.peak>>10, ours.peak>>10)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// writeSuites gives each copy another constant, so that no test finds another's work in the cache.
func (b *bench) writeSuites() (tests int) {
	check(os.Mkdir(b.path("lit"), 0o777))
	check(os.Mkdir(b.path("stanza"), 0o777))
	check(os.WriteFile(b.path("lit/lit.cfg.py"), must(os.ReadFile("bench/lit.cfg.py")), 0o666))
	for name, n := range copies {
		for _, template := range []string{"lit/" + name, "stanza/" + strings.TrimSuffix(name, filepath.Ext(name)) + ".txtar"} {
			for i := range n {
				text := strings.ReplaceAll(string(must(os.ReadFile("bench/"+template))), "0x1234", fmt.Sprintf("%#x", 0x1000+i))
				check(os.WriteFile(b.path(strings.Replace(template, "/", fmt.Sprintf("/%d-", i), 1)), []byte(text), 0o666))
			}
		}
		tests += n
	}
	return tests
}

func (b *bench) rebuildLibrary() {
	b.builds++
	run("cc", "-O2", "-shared", "-fPIC", "-Iexamples", "-DREAL_COMGR", fmt.Sprint("-DBUILD=", b.builds),
		"bench/library/rewriter.c", "-lamd_comgr", "-o", b.path("libamd_comgr.so"))
}

func (b *bench) hotlit(tests string) func() sample {
	return func() sample { return run("hotlit", "run", "-j", b.jobs, tests) }
}

// llvmAlone starts the compilers and dumpers that the LIT files name, and nothing else.
func (b *bench) llvmAlone() sample {
	sources := must(filepath.Glob(b.path("lit/*-*")))
	peaks := make([]int64, len(sources))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	start := time.Now()
	for i, source := range sources {
		group.Go(func() error {
			object := b.path(fmt.Sprint(i, ".co"))
			flags, hip := []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nostdlib"}, filepath.Ext(source) == ".hip"
			if hip {
				flags = toolchain.HIPFlags
			}
			peaks[i] = run(filepath.Join(b.llvm, "clang"), append([]string{source, "-o", object}, flags...)...).peak
			run(filepath.Join(b.llvm, "llvm-objdump"), "-d", object)
			if hip {
				run(filepath.Join(b.llvm, "llvm-readelf"), "-h", object)
			}
			return nil
		})
	}
	check(group.Wait())
	return sample{time.Since(start), slices.Max(peaks)}
}

type sample struct {
	time time.Duration
	peak int64 // KiB
}

// run stops the benchmark on a failure: a failing test would be a fast one.
func run(name string, args ...string) sample {
	cmd := exec.Command(name, args...)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return sample{time.Since(start), int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)} //nolint:unconvert // 32 bits on some systems
}

type samples struct {
	times []time.Duration
	peak  int64
}

func (s *samples) add(one sample) { s.times, s.peak = append(s.times, one.time), max(s.peak, one.peak) }

func (s *samples) median() time.Duration { return result.Summarize(s.times).Median }
