package cache

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// HashFile is files.HashFile, remembering a large file's hash by its stamp.
func (c *Cache) HashFile(path string) (string, error) {
	key := files.HashStrings("hash", path, files.Stamp(path))
	// A file written just now could change again within its clock's tick.
	if info, err := os.Stat(path); err != nil || info.Size() < 256<<10 || time.Since(info.ModTime()).Abs() < time.Second {
		return files.HashFile(path)
	}
	if hash, ok := c.Get(key); ok {
		return string(hash), nil
	}
	hash, err := files.HashFile(path)
	if err == nil {
		c.Put(key, []byte(hash))
	}
	return hash, err
}

// Libraries is files.Libraries, remembered for as long as the program, what it
// loads and the places where the loader looks are unchanged.
func (c *Cache) Libraries(path string, env proc.Env) []string {
	env = env.Only(func(key string) bool { return strings.HasPrefix(key, "LD_") })
	resolved, _ := filepath.EvalSymlinks(path)
	places := append(filepath.SplitList(env.Get("LD_LIBRARY_PATH")),
		resolved, filepath.Dir(resolved), filepath.Join(resolved, "..", "..", "lib"), "/etc/ld.so.cache", "/etc/ld.so.preload")
	key := files.HashStrings(append([]string{"libraries", files.Stamps(places...)}, env...)...)
	if entry, ok := c.Get(key); ok {
		if list := strings.Split(string(entry), "\x00"); list[0] == files.Stamps(list[1:]...) {
			return list[1:]
		}
	}
	libs := files.Libraries(path, env)
	if len(libs) > 0 {
		c.Put(key, []byte(files.Stamps(libs...)+"\x00"+strings.Join(libs, "\x00")))
	}
	return libs
}
