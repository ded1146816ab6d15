package worker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// makeRoom gives this process's garbage back before another takes a copy of a large object.
func makeRoom(object []byte) {
	if len(object) >= 32<<20 {
		debug.FreeOSMemory()
	}
}

// peakMemory returns a live process's highest resident size, or 0 where there is no /proc.
func peakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	value, _, _ := strings.Cut(rest, "kB")
	kb, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	return kb << 10
}

// peakIsOwn is set once a worker has outgrown the peak that it inherited from its parent.
var peakIsOwn bool

// ownPeak returns a worker's highest resident size, given the one in its usage
// report, which starts from the parent's. Asking /proc is exact, but slow beside a small rewrite.
func ownPeak(reported int64) int64 {
	if peakIsOwn {
		return reported
	}
	exact := peakMemory(os.Getpid())
	peakIsOwn = exact > 0 && exact >= reported
	return exact
}

// treePeak adds the peaks of a process's descendants, for a rewriter behind a wrapper script.
func treePeak(pid int) int64 {
	total := peakMemory(pid)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	for field := range strings.FieldsSeq(string(children)) {
		child, _ := strconv.Atoi(field)
		total += treePeak(child)
	}
	return total
}

// watchMemory calls exceeded if the process passes limit. It polls, because a
// limit on address space breaks Go programs and sanitizers. stop returns the
// highest size seen.
func watchMemory(pid int, limit int64, exceeded func()) (stop func() int64) {
	if limit == 0 {
		return func() int64 { return 0 }
	}
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		tick := time.NewTicker(5 * time.Millisecond)
		defer tick.Stop()
		for seen := int64(0); ; {
			select {
			case <-done:
				peak <- seen
				return
			case <-tick.C:
				if seen = max(seen, treePeak(pid)); seen > limit {
					exceeded()
				}
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-peak
	}
}

func overLimit(program string, limit int64) *proc.Crash {
	return &proc.Crash{Program: program, Cause: fmt.Sprintf("it passed the memory limit of %d MiB", limit>>20)}
}

// Run runs a rewriter that is a program of its own.
// Its errors are proc.Run's.
func Run(ctx context.Context, policy Policy, cmd *exec.Cmd) (Usage, error) {
	if debugger := policy.Debugger; debugger != nil {
		return Usage{}, debugger.program(ctx, cmd)
	}
	limit := policy.MemoryLimit
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	start := time.Now()
	p, err := proc.Start(ctx, cmd)
	if err != nil {
		return Usage{}, err
	}
	stop := watchMemory(cmd.Process.Pid, limit, func() { cancel(overLimit(cmd.Args[0], limit)) })
	err = p.Wait()
	state := cmd.ProcessState
	usage := Usage{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), PeakMemory: stop()}
	// The kernel's figure starts from the parent's, so only a higher one is the child's own.
	if own := peakMemory(os.Getpid()); own > 0 && reportedPeak(state) > own {
		usage.PeakMemory = reportedPeak(state)
	}
	if limit > 0 && usage.PeakMemory > limit {
		err = overLimit(cmd.Args[0], limit)
	}
	return usage, err
}
