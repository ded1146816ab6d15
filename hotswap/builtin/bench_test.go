//go:build unix

package builtin_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hotlit/hotlit/hotswap"
)

func spent(b *testing.B) (cpu time.Duration, allocated uint64) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
}

// BenchmarkRewrite also reports CPU time, which a busy machine disturbs less, and
// all that a rewrite allocates, output included, as a multiple of the input's size.
func BenchmarkRewrite(b *testing.B) {
	for _, s := range []shape{
		{1, 166_000, 100, 96}, {1, 1_660_000, 100, 96},
		{1, 166_000, 100, 106}, {1, 1_660_000, 100, 106},
		{500, 166_000, 100, 106}, {5000, 1_660_000, 100, 106},
		{1, 166_000, 10, 96}, {1, 1_660_000, 10, 96},
		{1, 166_000, 10, 106}, {1, 1_660_000, 10, 106},
	} {
		b.Run(s.String(), func(b *testing.B) {
			measure(b, generate(b, 1, s))
		})
	}
}

func BenchmarkCrowded(b *testing.B) {
	for _, scale := range []int{2, 20} {
		sources := crowded(scale)
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			b.Run(fmt.Sprintf("%s/KB=%d", name, 150*scale), func(b *testing.B) { measure(b, assemble(b, sources[name])) })
		}
	}
}

func measure(b *testing.B, object []byte) {
	req := request(object, 0)
	runtime.GC()
	cpuBefore, allocatedBefore := spent(b)
	var result hotswap.Result
	for b.Loop() {
		if result = answer(b, req); result.Status != hotswap.Success {
			b.Fatal(result.Reason)
		}
	}
	cpu, allocated := spent(b)
	runs, size := float64(b.N), float64(len(req.Object))
	b.ReportMetric((cpu-cpuBefore).Seconds()*1000/runs, "cpu-ms")
	b.ReportMetric(float64(allocated-allocatedBefore)/runs/size, "alloc/input")
	b.ReportMetric(float64(len(result.Object))/size, "output/input")
}
