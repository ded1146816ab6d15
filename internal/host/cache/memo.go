package cache

import (
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// settled reports whether a file's stamp can stand for its contents. One that
// was written just now could change again within its clock's tick.
func settled(info fs.FileInfo) bool { return time.Since(info.ModTime()).Abs() >= time.Second }

// worthRemembering reports whether a file has settled, and costs more to read than an entry.
func worthRemembering(path string) bool {
	const small = 256 << 10
	info, err := os.Stat(path)
	return err == nil && info.Size() >= small && settled(info)
}

// remember returns the entry under a key, and computes it if there is none.
// Of the callers in one process that want it at once, only one computes it.
func (c *Cache) remember(key string, compute func() (string, error)) (string, error) {
	if c == nil {
		return compute()
	}
	once, _ := c.remembered.LoadOrStore(key, sync.OnceValues(func() (string, error) {
		if entry, ok := c.Get(key); ok {
			return string(entry), nil
		}
		value, err := compute()
		if err == nil {
			c.Put(key, []byte(value))
		}
		return value, err
	}))
	return once.(func() (string, error))()
}

// Identify returns a hash of the names and contents of a program's files, which is the
// same on any machine that has them, wherever they lie. stamps is files.Stamps of paths.
func (c *Cache) Identify(stamps string, paths []string) (string, error) {
	key := files.HashStrings("identity", stamps)
	if known, ok := c.Get(key); ok {
		return string(known), nil
	}
	var parts []string
	allSettled := true
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return "", files.Plain(path, err)
		}
		contents := buildID(path, info.Size())
		if contents == "" {
			if contents, err = c.fingerprint(path); err != nil {
				return "", err
			}
		}
		parts, allSettled = append(parts, filepath.Base(path), contents), allSettled && settled(info)
	}
	identity := files.HashStrings(parts...)
	if allSettled {
		c.Put(key, []byte(identity))
	}
	return identity, nil
}

// buildID returns the size of a huge ELF file and the hash that its linker left in it, or "".
// Reading LLVM's 300 MB would add a twentieth to a small suite's first run.
func buildID(path string, size int64) string {
	const huge = 16 << 20
	if size < huge {
		return ""
	}
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	section := f.Section(".note.gnu.build-id")
	if section == nil {
		return ""
	}
	note, err := section.Data()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d built as %x", size, note)
}

// fingerprint identifies a file by its contents, several times as fast as SHA-256, and is no
// defence against a forger. A large file's is remembered for as long as its stamp is unchanged.
func (c *Cache) fingerprint(path string) (string, error) {
	if !worthRemembering(path) {
		return readFingerprint(path)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return c.remember(files.HashStrings("fingerprint", path, files.Stamp(path)), func() (string, error) { return readFingerprint(path) })
}

func readFingerprint(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", files.Plain(path, err)
	}
	defer func() { _ = f.Close() }()
	h := xxhash.New()
	size, err := io.Copy(h, f)
	return fmt.Sprintf("%d:%x", size, h.Sum64()), files.Plain(path, err)
}

// HashFile is files.HashFile, remembering a large file's hash by its fingerprint.
func (c *Cache) HashFile(path string) (string, error) {
	if c == nil || !worthRemembering(path) {
		return files.HashFile(path)
	}
	stamp := files.Stamp(path)
	contents, err := c.fingerprint(path)
	if err != nil {
		return "", err
	}
	return c.remember(files.HashStrings("SHA-256 of", contents), func() (string, error) {
		hash, err := files.HashFile(path)
		if err == nil && files.Stamp(path) != stamp {
			err = fmt.Errorf("%s changed while it was read", path)
		}
		return hash, err
	})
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
