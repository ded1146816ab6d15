//go:build linux

// Command bench times hotlit beside LLVM's lit on the same files, and prints the tables
// of docs/speed.md. Run it with make bench, from the root of the tree.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
)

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
	rounds := flag.Int("rounds", 5, "how many times to run each case")
	byCPU := flag.Bool("cpu", false, "compare the CPU time of all processes, which a busy machine disturbs less than elapsed time")
	flag.Parse()
	if *rounds < 1 {
		log.Fatal("-rounds must be at least 1")
	}
	w := newWorkshop()
	defer func() { _ = os.RemoveAll(w.dir) }()

	suite, oneTest := w.path("lit"), w.path("lit/0-ds.s")
	ownDriver, standInDriver := must(filepath.Abs("bin")), filepath.Dir(w.driver)
	s := &schedule{}
	var (
		lit         = s.add(nil, w.lit(ownDriver, suite))
		cold        = s.add(w.emptyCache, w.hotlit("builtin", suite))
		llvmAlone   = s.add(nil, w.llvmAlone)
		coldStanzas = s.add(w.emptyCache, w.hotlit("builtin", w.path("stanza")))
		restored    = s.add(w.restoreCache, w.hotlitElsewhere)
		warm        = s.add(w.restoreCache, w.hotlit("builtin", suite))
		litOne      = s.add(nil, w.lit(ownDriver, oneTest))
		warmOne     = s.add(nil, w.hotlit("builtin", oneTest))

		litStandIn    = s.add(nil, w.lit(standInDriver, suite))
		driver        = s.add(w.rebuildLibrary, w.hotlit(w.tree, suite))
		driverAlone   = s.add(w.emptyOutputs, w.driverAlone)
		library       = s.add(w.rebuildLibrary, w.hotlit(w.library, suite))
		libraryAlone  = s.add(w.emptyOutputs, w.libraryAlone)
		litStandInOne = s.add(nil, w.lit(standInDriver, oneTest))
		libraryOne    = s.add(w.rebuildLibrary, w.hotlit(w.library, oneTest))
	)
	s.run(*rounds)

	by, clockName := clock(elapsed), "elapsed"
	if *byCPU {
		by, clockName = cpu, "CPU"
	}
	fmt.Printf("Tests: %d. Workers: %d. Alternating runs: %d. Times are the median of %s time.\n\n", w.tests, runtime.NumCPU(), *rounds, clockName)
	fmt.Println("| Case | Rewriter | lit | hotlit | Ratio | Memory, lit | Memory, hotlit |\n|---|---|---|---|---|---|---|")
	compare(by, "Whole suite, empty cache", "built-in", lit, cold)
	compare(by, "The same cases as stanzas, empty cache", "built-in", lit, coldStanzas)
	compare(by, "Whole suite, cache restored on another machine", "built-in", lit, restored)
	compare(by, "Whole suite again", "built-in", lit, warm)
	compare(by, "Whole suite, rewriter rebuilt", "stand-in's driver", litStandIn, driver)
	compare(by, "Whole suite, rewriter rebuilt", "stand-in's library", litStandIn, library)
	compare(by, "One test again", "built-in", litOne, warmOne)
	compare(by, "One test, rewriter rebuilt", "stand-in's library", litStandInOne, libraryOne)

	fmt.Println("\n| Run | Work that no runner can avoid | That alone | hotlit | Share of elapsed time | Share of CPU time |\n|---|---|---|---|---|---|")
	share("Empty cache", "LLVM's processes", llvmAlone, cold)
	share("Warm, through the driver", "A driver for each rewrite", driverAlone, driver)
	share("Warm, through the library", "Loading it in each worker, and the calls with their files", libraryAlone, library)

	fmt.Printf("\nThe first run with a restored cache is %.1f times as fast as with none.\n", by.ratio(cold, restored))
}

func compare(by clock, name, rewriter string, lit, ours *series) {
	fmt.Printf("| %s | %s | %d ms | %d ms | %.2f | %d MB | %d MB |\n", name, rewriter,
		by(lit).Milliseconds(), by(ours).Milliseconds(), by.ratio(lit, ours), lit.peak>>10, ours.peak>>10)
}

func share(name, work string, alone, ours *series) {
	percent := func(by clock) float64 { return 100 * (1 - by.ratio(alone, ours)) }
	fmt.Printf("| %s | %s | %d ms | %d ms | %.0f%% | %.0f%% |\n", name, work,
		elapsed(alone).Milliseconds(), elapsed(ours).Milliseconds(), percent(elapsed), percent(cpu))
}
