package cache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
)

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestDamagedEntriesAreMisses(t *testing.T) {
	c := At(t.TempDir())
	c.Put("aa", []byte("first"))
	c.Put("ab", []byte("other"))
	if got, ok := c.Get("aa"); !ok || string(got) != "first" {
		t.Fatalf("Get = %q, %v", got, ok)
	}
	good, _ := os.ReadFile(c.path("aa"))
	other, _ := os.ReadFile(c.path("ab"))
	for _, bad := range [][]byte{nil, good[:len(good)-1], bytes.Replace(good, []byte("first"), []byte("worst"), 1), other} {
		write(t, c.path("aa"), bad)
		if got, ok := c.Get("aa"); ok {
			t.Errorf("a damaged entry gave %q", got)
		}
	}
}

func TestADirectoryThatCannotBeWrittenHoldsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	write(t, file, nil)
	for _, c := range []*Cache{At(file), nil} {
		c.Put("aa", []byte("x"))
		if _, ok := c.Get("aa"); ok {
			t.Error("a hit")
		}
	}
}

func TestConcurrentWritersNeverMix(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			for c, i := At(dir), 0; i < 50; i++ {
				c.Put("aa", bytes.Repeat([]byte{writer}, 100_000))
				if got, ok := c.Get("aa"); !ok || bytes.Count(got, got[:1]) != 100_000 {
					t.Errorf("a torn entry of %d bytes", len(got))
				}
			}
		})
	}
	group.Wait()
}

func TestSizeIsBounded(t *testing.T) {
	c := At(t.TempDir())
	for i := range 50 {
		c.Put(fmt.Sprint("a", i), make([]byte, 1<<20))
	}
	entries, _ := os.ReadDir(filepath.Dir(c.path("a")))
	if _, newest := c.Get("a49"); len(entries)<<20 > shardLimit || !newest {
		t.Errorf("%d entries of 1 MiB are left; the newest is among them: %v", len(entries), newest)
	}
}

func TestHashFileSeesAnEditThatKeepsSizeAndTime(t *testing.T) {
	c, path, old := At(t.TempDir()), filepath.Join(t.TempDir(), "big"), time.Unix(1e9, 0)
	for fill := range byte(2) {
		data, stamp := bytes.Repeat([]byte{fill}, 1<<20), files.Stamp(path)
		for files.Stamp(path) == stamp { // until the clock has ticked
			write(t, path, data)
			if err := os.Chtimes(path, old, old); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			if got, err := c.HashFile(path); err != nil || got != files.Hash(data) {
				t.Errorf("HashFile = %s, %v", got, err)
			}
		}
	}
}
