package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// releaseUser has the program as users get it; the test binary starts more slowly.
func releaseUser(t testing.TB) *user {
	u := newUser(t)
	dir := t.TempDir()
	u.with("CGO_ENABLED=0").exec("go", "build", "-C", testkit.Repo(), "-o", filepath.Join(dir, "hotlit"), "./cmd/hotlit").want(0)
	u.env = u.env.Prepend("PATH", dir)
	return u
}

func BenchmarkStart(b *testing.B) {
	u := releaseUser(b)
	for b.Loop() {
		u.hotlit("--version").want(0)
	}
}

// BenchmarkOverhead answers every LLVM step from the cache, which leaves what hotlit itself spends on a stanza.
func BenchmarkOverhead(b *testing.B) {
	const tests = 200
	u := releaseUser(b)
	for i := range tests {
		u.write(fmt.Sprintf("t/%d.txtar", i), dsStanza)
	}
	u.hotlit("run", "t").want(0)
	for b.Loop() {
		u.hotlit("run", "t", "-j1").want(0)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tests), "ns/test")
}

func BenchmarkManyTestsWithState(b *testing.B) {
	for _, tests := range []int{1000, 10000} {
		b.Run(fmt.Sprint(tests), func(b *testing.B) {
			u := releaseUser(b)
			for i := range tests {
				u.write(fmt.Sprintf("t/%d/%d.c", i/100, i), runLines(fmt.Sprintf("echo %d | %%FileCheck %%s", i))+fmt.Sprintf("// CHECK: %d\n", i))
			}
			u.hotlit("run", "t/0", "--json", "r.json").want(0) // the first run hashes LLVM
			var peak int64
			for b.Loop() {
				_ = os.Remove(u.path("state"))
				cmd := u.command("hotlit", "run", "t", "--state", "state", "--json", "r.json", "--junit", "r.xml")
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tests), "ns/test")
			b.ReportMetric(float64(peak>>10), "peak-MB")
		})
	}
}
