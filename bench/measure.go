//go:build linux

package main

import (
	"io"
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
	"golang.org/x/sys/unix"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
)

// kib is the resident size of the largest process of a run.
type kib = int64

// A series is one thing that is timed, and its measurements.
type series struct {
	// prepare, if set, runs untimed before each run.
	prepare func()
	run     func() kib
	// elapsed and cpu have a sample for each run. The second is that of all its processes.
	elapsed, cpu []time.Duration
	peak         kib
}

// A clock gives the median time of a series.
type clock func(*series) time.Duration

func elapsed(s *series) time.Duration { return result.Summarize(s.elapsed).Median }
func cpu(s *series) time.Duration     { return result.Summarize(s.cpu).Median }

func (c clock) ratio(a, b *series) float64 { return float64(c(a)) / float64(c(b)) }

// A schedule runs its series by turns, so that a busy moment costs them all alike.
type schedule struct{ series []*series }

func (s *schedule) add(prepare func(), run func() kib) *series {
	s.series = append(s.series, &series{prepare: prepare, run: run})
	return s.series[len(s.series)-1]
}

func (s *schedule) run(rounds int) {
	// hotlit's workers end just after it. Adopting them brings their CPU time and memory into our count.
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	own := children()
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		for _, one := range s.series {
			if one.prepare != nil {
				one.prepare()
			}
			cpuBefore, start := childrensCPU(), time.Now()
			peak := one.run()
			one.elapsed = append(one.elapsed, time.Since(start))
			one.peak = max(one.peak, peak, awaitAdopted(own))
			one.cpu = append(one.cpu, childrensCPU()-cpuBefore)
		}
	}
}

func children() (pids []string) {
	for _, list := range must(filepath.Glob("/proc/self/task/*/children")) {
		text, _ := os.ReadFile(list) // its thread may have ended
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

// awaitAdopted waits for every child but our own, which live as long as we do.
func awaitAdopted(own []string) (peak kib) {
	for _, pid := range children() {
		if !slices.Contains(own, pid) {
			var usage syscall.Rusage
			must(syscall.Wait4(must(strconv.Atoi(pid)), nil, 0, &usage))
			peak = max(peak, kib(usage.Maxrss)) //nolint:unconvert // 32 bits on some systems
		}
	}
	return peak
}

func childrensCPU() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// run stops the benchmark on a failure: a failing test would be a fast one.
func run(env []string, name string, args ...string) kib {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), env...)
	// To read a pipe, this process would wake for each line and take a core from what is being timed.
	output := must(files.Nameless())
	defer func() { _ = output.Close() }()
	cmd.Stdout, cmd.Stderr = output.File, output.File
	if err := cmd.Run(); err != nil {
		must(output.Seek(0, io.SeekStart))
		log.Fatalf("%v: %v\n%s", cmd, err, must(io.ReadAll(output)))
	}
	return kib(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
}

// onEachCore does n jobs with as many workers as the runners have.
func onEachCore(n int, job func(i int) kib) kib {
	peaks := make([]kib, n)
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range n {
		group.Go(func() error {
			peaks[i] = job(i)
			return nil
		})
	}
	check(group.Wait())
	return slices.Max(peaks)
}
