package main

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestAuditOfAKpackInstall(t *testing.T) {
	u := parallelUser(t)
	const archive = "rocm/.kpack/k_gfx1250.kpack"
	objects := [][]byte{testkit.Compile(t, "k.s", dsLoad), testkit.Compile(t, "k.s", clauseOfLoads)}
	u.write(archive, string(testkit.Kpack{Binary: "lib/libk.so", Target: "gfx1250", Objects: objects, Compressed: true}.Bytes()))
	testkit.KpackLibrary(t, u.path("rocm/lib/libk.so"), "lib/libk.so", "../.kpack/k_@GFXARCH@.kpack")

	u.hotlit("audit", "rocm", "--json", "r.json").want(0).wantResults(map[string]string{archive + "#1": "PASS", archive + "#2": "PASS"})
	if copies := u.report("r.json").Objects[0].Copies; copies != 0 {
		t.Errorf("an object reached both ways has %d further copies", copies)
	}
	u.hotlit("audit", "rocm/lib", "--rewriter", "cmd:cp {in} {out}").want(1).
		wantResults(map[string]string{"rocm/lib/libk.so#1": "FAIL", "rocm/lib/libk.so#2": "FAIL"})
	u.hotlit("inspect", "rocm/lib/libk.so#2").want(0, "s.clause")
	u.hotlit("audit", "rocm/lib", "--json", archive).want(2, "would be overwritten")

	if err := os.Remove(u.path(archive)); err != nil {
		t.Fatal(err)
	}
	u.write("rocm/k.co", string(objects[0]))
	u.hotlit("audit", "rocm").want(1, `there is none at \.\./\.kpack/k_@GFXARCH@\.kpack`).
		wantResults(map[string]string{"rocm/k.co": "PASS", "rocm/lib/libk.so#1": "UNRESOLVED"})
}

func TestAuditRefusesAnOversizedObjectUnread(t *testing.T) {
	u := parallelUser(t)
	// The file has no blocks, and reading its terabyte would outlast any test.
	if err := os.Truncate(u.write("huge.co", string(testkit.Compile(t, "k.s", dsLoad))), 1<<40); err != nil {
		t.Skip(err)
	}
	u.hotlit("audit", "huge.co").want(2, `huge.co: 1099511627776 bytes is over the limit of \d+ MiB`)
}

// BenchmarkAuditKpack shows that memory does not follow the archive, which inflates to 500 MB.
func BenchmarkAuditKpack(b *testing.B) {
	object := testkit.Compile(b, "k.s", benchmarkCode())
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			u := releaseUser(b)
			k := testkit.Kpack{Binary: "lib/libk.so", Target: "gfx1250", Compressed: true}
			for i := range count {
				k.Objects = append(k.Objects, bytes.Replace(object, []byte("\x0d\xf0\x0d\x60"), fmt.Appendf(nil, "%04d", i), 1))
			}
			u.write("c/.kpack/k_gfx1250.kpack", string(k.Bytes()))
			benchmarkAudit(b, u, count, 100*time.Millisecond)
		})
	}
}
