package container

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Split takes FILE#N apart. The number is 0 if name picks nothing, or is itself a file's.
func Split(name string) (path string, number int) {
	i := strings.LastIndexByte(name, '#')
	n, err := strconv.ParseUint(name[i+1:], 10, 31)
	endsInNumber := i > 0 && err == nil && n > 0
	if !endsInNumber {
		return name, 0
	}
	if _, err := os.Lstat(name); err == nil {
		return name, 0
	}
	return name[:i], int(n)
}

// Pick visits one member of a file, and fails if there is none of that number.
func Pick(ctx context.Context, path string, number int, visit func(Member)) error {
	var last Member
	Scan(ctx, path, func(m Member) bool {
		last = m
		if m.Number == number {
			visit(m)
		}
		return m.Number < number
	})
	switch {
	case last.Number == number:
		return nil
	case last.Err != nil:
		return last.Problem()
	}
	return fmt.Errorf("%s has no member #%d: it holds %d", path, number, last.Number)
}

// Problem returns Err with the member's name and place.
func (m Member) Problem() error {
	if m.Within == "" {
		return fmt.Errorf("%s: %w", m.Name, m.Err)
	}
	return fmt.Errorf("%s (%s): %w", m.Name, m.Within, m.Err)
}

// CheckSize fails if the bytes are too many for a code object.
func (e Extent) CheckSize() error {
	if e.Size > codeobj.MaxSize {
		return fmt.Errorf("%d bytes is over the limit of %d MiB", e.Size, codeobj.MaxSize>>20)
	}
	return nil
}

// Read returns the bytes of an extent, unless they are too many for a code object.
func (e Extent) Read() ([]byte, error) {
	if err := e.CheckSize(); err != nil {
		return nil, err
	}
	if f, isFrame := e.wholeFrame(); isFrame {
		err := f.inflate(f.size)
		return f.plain, err
	}
	data := make([]byte, e.Size)
	_, err := io.ReadFull(e.Open(), data)
	return data, err
}

// A Location is where a member's bytes lie in a file. It can be read at any time.
type Location struct {
	File string
	// Offset and Stored give the bytes in the file, and Size the member's own length.
	Offset, Stored, Size int64
	// Compressed is set if the stored bytes are a zstd frame.
	Compressed bool
}

// Locate returns where the bytes lie. They lie nowhere if they were compressed together with others.
func (e Extent) Locate() (at Location, found bool) {
	if f, isFrame := e.wholeFrame(); isFrame {
		return Location{File: f.frame.File, Offset: f.frame.Offset, Stored: f.frame.Size, Size: e.Size, Compressed: true}, true
	}
	return Location{File: e.File, Offset: e.Offset, Stored: e.Size, Size: e.Size}, e.File != ""
}

// Read is Extent.Read, from the file as it is now.
func (at Location) Read() ([]byte, error) {
	f, err := os.Open(at.File)
	if err != nil {
		return nil, files.Plain(at.File, err)
	}
	defer func() { _ = f.Close() }()
	e := Extent{Offset: at.Offset, Size: at.Stored, source: f}
	if at.Compressed {
		e = inflating(e, at.Size)
	}
	return e.Read()
}

// ReadObject returns the bytes that name, relative to dir, stands for: a file, or
// with FILE#N a member of one. For a whole container the error lists what it holds.
// Any other file comes back as it is, for the caller to judge.
func ReadObject(dir, name string) (data []byte, err error) {
	if dir != "" {
		name = proc.Abs(dir, name)
	}
	path, number := Split(name)
	if number == 0 {
		if err := describe(path); err != nil {
			return nil, err
		}
		return files.Read(path, codeobj.MaxSize)
	}
	missing := Pick(context.Background(), path, number, func(m Member) {
		if m.Err == nil {
			data, m.Err = m.Read()
		}
		if m.Err != nil {
			err = m.Problem()
		}
	})
	if missing != nil {
		return nil, missing
	}
	return data, err
}

// describe returns an error if the file is a container.
func describe(path string) error {
	const shown = 200
	var list strings.Builder
	count, example := 0, ""
	Scan(context.Background(), path, func(m Member) bool {
		if m.whole {
			return false
		}
		if m.Kind == "gfx1250" && example == "" {
			example = m.Name
		}
		what := fmt.Sprintf("%s, %d bytes", m.Kind, m.Size)
		if m.Err != nil {
			what = "unreadable: " + m.Err.Error()
		}
		if m.Within != "" {
			what += " (" + m.Within + ")"
		}
		count++
		if count <= shown {
			fmt.Fprintf(&list, "  %s  %s\n", m.Name, what)
		}
		return true
	})
	if count == 0 {
		return nil
	}
	if count > shown {
		fmt.Fprintf(&list, "  and %d more; hotlit audit --list names those for gfx1250\n", count-shown)
	}
	advice := "none is a gfx1250 code object"
	if example != "" {
		advice = fmt.Sprintf("pick one by its name, as in %s, or try all with hotlit audit", proc.Quote(example))
	}
	return fmt.Errorf("%s is a container, not a code object; it holds:\n%s%s", path, &list, advice)
}
