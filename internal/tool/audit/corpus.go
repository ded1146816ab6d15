package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
)

const otherFile = "other file"

// An item is a distinct object, or with a problem an input that cannot be read.
type item struct {
	place
	container.Extent
	hash    string
	copies  int
	problem error
}

// A place is where an item was found.
type place struct {
	name, path, within string
	number             int
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.path, q.path), cmp.Compare(p.number, q.number))
}

// A corpus knows where each object lies, and holds none in memory.
type corpus struct {
	processor string
	// spool is a directory for the objects that were compressed, so that a bundle is inflated only once.
	spool string
	// prefer says which names are selected: an object is, if any of its copies is.
	prefer func(name string) bool
	// guard hears of each file that holds something, and can end the search.
	guard func(path string) error

	mu         sync.Mutex
	items      []*item
	byHash     map[string]*item
	passedOver map[string]int
}

// find fails if there is no object at all.
func (c *corpus) find(ctx context.Context, paths []string, workers int) error {
	c.byHash, c.passedOver = map[string]*item{}, map[string]int{}
	group, scanning := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	w := walker{
		file:    func(name string) { group.Go(func() error { return c.scan(scanning, name) }) },
		problem: func(name string, err error) { c.addProblem(place{name: name, path: name}, err) },
		special: func() { c.passOver(otherFile) },
	}
	w.walk(scanning, paths)
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	slices.SortFunc(c.items, func(a, b *item) int { return a.compare(b.place) })
	// A member may have been named both alone and with its file.
	c.items = slices.CompactFunc(c.items, func(a, b *item) bool { return a.name == b.name && a.hash == b.hash })
	if len(c.byHash) > 0 {
		return nil
	}
	lines := []string{"found no " + c.processor + " code object"}
	if len(c.passedOver) > 0 {
		lines[0] += "; passed over: " + counts(c.passedOver)
	}
	for _, it := range c.items {
		lines = append(lines, "  "+it.problem.Error())
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (c *corpus) scan(ctx context.Context, name string) (err error) {
	path, number := container.Split(name)
	found := false
	visit := func(m container.Member) {
		found, err = true, c.add(path, m)
	}
	if number == 0 {
		container.Scan(ctx, path, func(m container.Member) bool {
			visit(m)
			return err == nil
		})
	} else if absent := container.Pick(ctx, path, number, visit); absent != nil {
		c.addProblem(place{name: name, path: path, number: number}, absent)
		return nil
	}
	switch suffix := strings.ToLower(filepath.Ext(path)); {
	case found:
		return cmp.Or(err, c.guard(path))
	case suffix == ".co" || suffix == ".hsaco" || suffix == ".hipfb":
		// An empty file, or a pointer left by Git LFS, must not pass for an unrelated one.
		c.addProblem(place{name: path, path: path}, fmt.Errorf("%s: despite its suffix, it is neither a code object nor a bundle of them", path))
	default:
		c.passOver(otherFile)
	}
	return nil
}

// add fails only if the machine does, as when the disk is full.
func (c *corpus) add(path string, m container.Member) error {
	at := place{m.Name, path, m.Within, m.Number}
	if m.Err == nil && m.Kind != c.processor {
		c.passOver(m.Kind)
		return nil
	}
	sum := sha256.New()
	if m.Err == nil {
		_, m.Err = io.Copy(sum, m.Open())
	}
	if m.Err != nil {
		c.addProblem(at, m.Problem())
		return nil
	}
	it := &item{place: at, hash: hex.EncodeToString(sum.Sum(nil)), Extent: container.Extent{File: m.File, Offset: m.Offset, Size: m.Size}}
	if m.File == "" {
		it.File, it.Offset = filepath.Join(c.spool, it.hash), 0
	}
	if !c.addObject(it) || m.File != "" {
		return nil
	}
	f, err := os.Create(it.File)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, m.Open())
	return files.Plain(it.File, cmp.Or(err, f.Close()))
}

// addObject names an object by the first of its places, whichever is scanned first.
func (c *corpus) addObject(it *item) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.byHash[it.hash]
	if known == nil {
		c.byHash[it.hash], c.items = it, append(c.items, it)
		return true
	}
	known.copies++
	if was, now := c.prefer(known.name), c.prefer(it.name); now && !was || now == was && it.compare(known.place) < 0 {
		known.place = it.place
	}
	return false
}

func (c *corpus) addProblem(at place, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, &item{place: at, problem: err})
}

func (c *corpus) passOver(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.passedOver[kind]++
}

func (it *item) read() ([]byte, error) {
	data, err := it.Read()
	if err == nil && files.Hash(data) != it.hash {
		err = errors.New("the file changed during the audit")
	}
	return data, err
}
