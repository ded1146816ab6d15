// Package cache keeps results between runs in a directory of bounded size.
// It may forget anything at any time, and no fault of the disk is an error.
package cache

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
)

const (
	// Entries lie in 16 directories, each trimmed on its own, so no trim reads the whole cache.
	shardLimit = 32 << 20
	// MaxEntry is the size of the largest entry that is kept.
	MaxEntry = shardLimit / 2
	// block is what the smallest file takes on disk.
	block = 4096
)

// A Cache may be shared by any number of processes. A nil *Cache holds nothing.
type Cache struct {
	dir string
	// remembered holds a function that returns the entry, for each key that remember was given.
	remembered sync.Map

	mu      sync.Mutex
	written map[string]int // bytes put into a shard since it was trimmed
}

// Open returns the cache in HOTLIT_CACHE or the user's cache directory, or nil if there is neither.
func Open() *Cache {
	dir := os.Getenv("HOTLIT_CACHE")
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		dir = filepath.Join(user, "hotlit")
	}
	return At(dir)
}

// At returns the cache in dir.
func At(dir string) *Cache {
	return &Cache{dir: filepath.Join(dir, "v1"), written: map[string]int{}}
}

// Dir returns where the entries lie.
func (c *Cache) Dir() string {
	if c == nil {
		return ""
	}
	return c.dir
}

func (c *Cache) path(key string) string { return filepath.Join(c.dir, key[:1], key) }

// The sum covers the key too, so that a misplaced file is no entry.
func checksum(key string, data []byte) []byte {
	h := sha256.New()
	h.Write([]byte(key))
	h.Write(data)
	return h.Sum(nil)
}

// Get returns the entry under a key, which is a hash in hex.
func (c *Cache) Get(key string) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	path := c.path(key)
	data, _ := files.Read(path, MaxEntry+sha256.Size)
	if len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(key, data[sha256.Size:])) {
		return nil, false
	}
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // trimming drops the least recently used
	}
	return data[sha256.Size:], true
}

// Put stores an entry, if it can. A torn write fails Get's checksum, so it needs no sync.
func (c *Cache) Put(key string, data []byte) {
	if c == nil || len(data) > MaxEntry {
		return
	}
	path := c.path(key)
	shard := filepath.Dir(path)
	_ = os.MkdirAll(shard, 0o777)
	f, err := os.CreateTemp(shard, "tmp-")
	if err != nil {
		return
	}
	_, err = f.Write(append(checksum(key, data), data...))
	if f.Close() != nil || err != nil || os.Rename(f.Name(), path) != nil {
		_ = os.Remove(f.Name())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	before, trimmed := c.written[shard]
	if c.written[shard] = before + len(data) + block; !trimmed || c.written[shard] > shardLimit/8 {
		c.written[shard] = 0
		trim(shard)
	}
}

func trim(shard string) {
	entries, _ := os.ReadDir(shard)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range infos {
		// Room is left for what may be written before the next trim.
		if total += info.Size() + block; total > shardLimit-shardLimit/8 {
			_ = os.Remove(filepath.Join(shard, info.Name()))
		}
	}
}
