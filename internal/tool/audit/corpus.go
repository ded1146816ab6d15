package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/summary"
)

// An item is a distinct object, or with a problem an input that cannot be read.
type item struct {
	place
	container.Location
	hash string
	// places counts where its bytes lie.
	places  int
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
	// spool is a directory for the objects that were compressed together, so that a bundle is inflated only once.
	spool string
	// prefer says which names are selected: an object is, if any of its copies is.
	prefer func(name string) bool
	// guard hears of each file that holds something, and can end the search.
	guard func(path string) error

	mu         sync.Mutex
	items      []*item
	byHash     map[string]*item
	passedOver map[string]int
	// met holds the members that were counted. A kpack archive's are reached both in it and through a library.
	met map[container.Location]bool
}

// find fails if there is no object at all.
func (c *corpus) find(ctx context.Context, paths []string, workers int) error {
	c.byHash, c.passedOver = map[string]*item{}, map[string]int{}
	c.met = map[container.Location]bool{}
	group, scanning := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	w := walker{
		file:    func(name string) { group.Go(func() error { return c.scan(scanning, name) }) },
		problem: func(name string, err error) { c.addProblem(place{name: name, path: name}, err) },
		special: func() { c.passOver(result.OtherFile) },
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
		lines[0] += "; passed over: " + summary.PassedOver(c.passedOver)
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
	if found {
		return cmp.Or(err, c.guard(path))
	}
	if err := container.CheckName(path); err != nil {
		c.addProblem(place{name: path, path: path}, err)
	} else {
		c.passOver(result.OtherFile)
	}
	return nil
}

// add fails only if the machine does, as when the disk is full.
func (c *corpus) add(path string, m container.Member) error {
	at := place{m.Name, path, m.Within, m.Number}
	location, located := m.Locate()
	again := located && m.Err == nil && c.meet(location)
	if m.Err == nil && m.Kind != c.processor {
		if !again {
			c.passOver(m.Kind)
		}
		return nil
	}
	sum := sha256.New()
	m.Err = cmp.Or(m.Err, m.CheckSize())
	if m.Err == nil {
		_, m.Err = io.Copy(sum, m.Open())
	}
	if m.Err != nil {
		c.addProblem(at, m.Problem())
		return nil
	}
	it := &item{place: at, hash: hex.EncodeToString(sum.Sum(nil)), Location: location}
	if !located {
		it.File, it.Offset = filepath.Join(c.spool, it.hash), 0
	}
	if !again {
		it.places = 1
	}
	switch isNew := c.addObject(it); {
	case !isNew:
		return nil
	case located:
		return c.guard(it.File) // a library's archive need not be among the paths
	}
	return spool(it.File, m.Open())
}

func spool(path string, object io.Reader) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, object)
	return files.Plain(path, cmp.Or(err, f.Close()))
}

// meet reports whether these bytes of this file were met before, by whatever path.
func (c *corpus) meet(at container.Location) (again bool) {
	if real, err := filepath.EvalSymlinks(at.File); err == nil {
		at.File = proc.Abs("", real)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	again, c.met[at] = c.met[at], true
	return again
}

// addObject names an object by the first of its places, whichever is scanned first.
func (c *corpus) addObject(it *item) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.byHash[it.hash]
	if known == nil {
		c.byHash[it.hash] = it
		c.items = append(c.items, it)
		return true
	}
	known.places += it.places
	if c.namesBetter(it, known) {
		known.place = it.place
	}
	return false
}

// namesBetter reports whether a's place names an object better than b's: a preferred name wins, and then the earlier place.
func (c *corpus) namesBetter(a, b *item) bool {
	if preferred := c.prefer(a.name); preferred != c.prefer(b.name) {
		return preferred
	}
	return a.compare(b.place) < 0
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

// copies returns how many more there are of the object.
func (it *item) copies() int { return it.places - 1 }

func (it *item) read() ([]byte, error) {
	data, err := it.Read()
	if err == nil && files.Hash(data) != it.hash {
		err = errors.New("the file changed during the audit")
	}
	return data, err
}
