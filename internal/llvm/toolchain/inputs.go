package toolchain

import (
	"bytes"
	"debug/elf"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// maxInput bounds a file that is read to make a key.
const maxInput = 64 << 20

// A language says how a file can name other files.
type language uint8

const (
	unknown language = iota
	opaque
	object
	assembly
	cFamily
)

// A digester hashes a step's sources and everything that they include.
type digester struct {
	dir      string
	includes []string
	seen     map[source]bool
	parts    []string
	tried    []string // every path that was looked at
}

func (p plan) digest(dir string, stdin []byte) (string, bool) {
	d := digester{dir: dir, includes: p.includes, seen: map[source]bool{}}
	for _, src := range p.sources {
		if src.path == "-" {
			if len(stdin) >= maxInput || !d.text(src, stdin) {
				return "", false
			}
		} else if found, ok := d.file(src); !found || !ok {
			return "", false
		}
	}
	return files.HashStrings(d.parts...), true
}

func (d *digester) file(src source) (found, ok bool) {
	src.path = proc.Resolve(d.dir, src.path)
	if d.seen[src] {
		d.parts = append(d.parts, "again")
		return true, true
	}
	d.tried = append(d.tried, src.path)
	data, err := files.Read(src.path, maxInput)
	if err != nil {
		// Its absence is part of the key, since a new file would shadow a later one.
		d.parts = append(d.parts, "absent")
		return false, errors.Is(err, fs.ErrNotExist)
	}
	d.seen[src] = true
	return true, d.text(src, data)
}

func (d *digester) text(src source, data []byte) bool {
	d.parts = append(d.parts, files.Hash(data))
	named, ok := namedFiles(src.lang, data)
	for _, inc := range named {
		first := d.dir
		if src.lang == cFamily {
			first = filepath.Dir(proc.Abs(d.dir, src.path))
		}
		anywhere := false
		for _, dir := range append([]string{first}, d.includes...) {
			found, ok := d.file(source{proc.Abs(proc.Abs(d.dir, dir), inc.path), inc.lang})
			if !ok {
				return false
			}
			anywhere = anywhere || found
		}
		if !anywhere { // a system header
			return false
		}
	}
	return ok
}

var includePatterns = sync.OnceValue(func() (re struct{ asm, c, computedAsm, unsafeC *regexp.Regexp }) {
	re.asm = regexp.MustCompile(`^\s*\.(include|incbin)\s+"([^"\\]+)"[^.]*$`)
	re.c = regexp.MustCompile(`^\s*#\s*include\s*"([^"\\]+)"\s*(//.*)?$`)
	re.computedAsm = regexp.MustCompile(`(?m)^[^/;\n]*(\.\w*\\|\\\w+\\\(\))|^\s*(\S+:\s*)?\\\w+\s|\.altmacro`)
	re.unsafeC = regexp.MustCompile(`##|%:|#\s*/\*|__has_(include|embed)|__(DATE|TIME|FILE|BASE_FILE)|_FILE\b|source_location|_Pragma|pragma\s+(GCC|clang)\s+(dependency|module)`)
	return re
})

// namedFiles finds what a file includes. It is not ok if the file could name
// one in a way that only the tool can follow.
func namedFiles(lang language, data []byte) (named []source, ok bool) {
	switch lang {
	case unknown:
		return nil, false
	case opaque:
		return nil, true
	case object: // not an archive, a linker script, or an object that asks for libraries
		return nil, bytes.HasPrefix(data, []byte(elf.ELFMAG)) && !bytes.Contains(data, []byte(".deplibs"))
	case assembly:
		return assemblyIncludes(string(data))
	}
	return cIncludes(strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(string(data)))
}

func assemblyIncludes(text string) (named []source, ok bool) {
	lower := strings.ToLower(text)
	if (strings.Contains(lower, ".macro") || strings.Contains(lower, ".irp")) && includePatterns().computedAsm.MatchString(lower) {
		return nil, false
	}
	if !strings.Contains(lower, ".inc") {
		return nil, true
	}
	for line := range strings.Lines(text) {
		if !strings.Contains(strings.ToLower(line), ".inc") || strings.HasPrefix(strings.TrimSpace(line), "//") && !strings.Contains(line, "*/") {
			continue
		}
		m := includePatterns().asm.FindStringSubmatch(line)
		if m == nil {
			return nil, false
		}
		named = append(named, source{m[2], map[string]language{"include": assembly, "incbin": opaque}[m[1]]})
	}
	return named, true
}

func cIncludes(text string) (named []source, ok bool) {
	if includePatterns().unsafeC.MatchString(text) {
		return nil, false
	}
	if strings.Contains(text, "asm") {
		// Inline assembly can include files too, from strings put together in many ways.
		joined := strings.ToLower(strings.NewReplacer(`"`, "", " ", "", "\t", "", "\r", "", "\n", "").Replace(text))
		if strings.Contains(joined, ".inc") || strings.Contains(joined, "#define") || strings.Contains(joined, `\x`) {
			return nil, false
		}
	}
	for line := range strings.Lines(text) {
		_, directive, _ := strings.Cut(line, "#")
		if !strings.Contains(directive, "include") && !strings.Contains(directive, "import") && !strings.Contains(directive, "embed") {
			continue
		}
		m := includePatterns().c.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			return nil, false
		}
		named = append(named, source{m[1], cFamily})
	}
	return named, true
}
