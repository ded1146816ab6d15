// Package container finds GPU code objects in the files that carry them: offload
// bundles and binaries, host executables and libraries, and ar and kpack archives.
package container

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

const (
	// maxDepth bounds how many containers may lie around a member.
	maxDepth = 8
	// headSize bytes tell a file's format, and a code object's processor.
	headSize = 64
)

var le = binary.LittleEndian

var (
	errOverlap          = errors.New("its parts overlap")
	errInsideCompressed = errors.New("it lies inside another that is compressed, which is past the limit on nesting")
)

// A Member is one piece of device code, or a part of a file that cannot be read.
type Member struct {
	// Name is the file's, with #N added unless the member is the whole file.
	Name string
	// Number counts a file's members from 1.
	Number int
	// Within names the archive members and sections around it, outermost first.
	Within string
	// Kind is the processor of a linked code object, as "gfx1250", and for anything
	// else has more words, as "gfx1250 bitcode".
	Kind string
	// Err says why it cannot be read. Kind is then empty.
	Err error
	Extent
	whole bool
}

// An Extent is a run of bytes, which can be read only until its member's visit ends.
type Extent struct {
	// File holds the bytes at Offset, unless they were compressed: then it is empty.
	File         string
	Offset, Size int64
	source       io.ReaderAt
}

// Open returns a reader of the bytes.
func (e Extent) Open() *io.SectionReader { return io.NewSectionReader(e.source, e.Offset, e.Size) }

// A part is an extent and what its container says of it.
type part struct {
	Extent
	within []string
	depth  int
	// target is the processor that the container claims, if any.
	target string
}

func (p part) slice(offset, size uint64) (part, error) {
	if total := uint64(p.Size); offset > total || size > total-offset {
		return p, fmt.Errorf("it claims %d bytes at offset %#x, and there are only %d in all", size, offset, total)
	}
	p.Offset, p.Size = p.Offset+int64(offset), int64(size)
	return p, nil
}

// from returns what follows an offset that lies inside p.
func (p part) from(offset int64) part {
	p.Offset, p.Size = p.Offset+offset, p.Size-offset
	return p
}

func (p part) named(name string) part {
	p.within = append(slices.Clip(p.within), name)
	return p
}

// head returns the first n bytes, or all if there are fewer.
func (p part) head(n int64) (string, error) {
	data := make([]byte, min(n, p.Size))
	_, err := io.ReadFull(p.Open(), data)
	return string(data), err
}

func (p part) readAt(offset uint64, header any) error {
	if offset > uint64(p.Size) {
		return errors.New("a table lies past its end")
	}
	return readHeader(p.from(int64(offset)).Open(), header)
}

func readHeader(r io.Reader, header any) error {
	err := binary.Read(r, le, header)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends inside a header")
	}
	return err
}

// disjoint catches parts that share bytes, with which a small file could stand for endless work.
func disjoint(parts []part, whole part) error {
	room := whole.Size
	for _, p := range parts {
		room -= p.Size
		if room < 0 {
			return errOverlap
		}
	}
	return nil
}

type scanner struct {
	ctx   context.Context
	path  string
	visit func(Member) (more bool)
	found int
	ended bool
}

// Scan visits the members of a file in order, until visit returns false or ctx
// ends. Damage, also a file that cannot be opened, is a member with an Err.
func Scan(ctx context.Context, path string, visit func(Member) (more bool)) {
	s := &scanner{ctx: ctx, path: path, visit: visit}
	s.file(path, part{}, s.scan)
}

func (s *scanner) done() bool { return s.ended || s.ctx.Err() != nil }

// file opens a file, and reports the error with which scan fails on it.
func (s *scanner) file(path string, p part, scan func(part) error) {
	f, size, err := open(path)
	if err != nil {
		s.report(p, "", errors.Unwrap(files.Plain(path, err)))
		return
	}
	defer func() { _ = f.Close() }()
	p.Extent = Extent{File: path, Size: size, source: f}
	s.reportDamage(p, scan(p))
}

func open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() { // opening a pipe could block
		return nil, 0, &os.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	f, err := os.Open(path)
	return f, info.Size(), err
}

func (s *scanner) report(p part, kind string, err error) {
	if s.done() {
		return
	}
	s.found++
	m := Member{
		Name: s.path, Number: s.found, Within: strings.Join(p.within, ", "),
		Kind: kind, Err: err, Extent: p.Extent,
		whole: p.depth == 0 && s.found == 1,
	}
	if !m.whole {
		m.Name = fmt.Sprintf("%s#%d", s.path, m.Number)
	}
	s.ended = !s.visit(m)
}

// reportDamage reports a part as unreadable, unless err is nil.
func (s *scanner) reportDamage(p part, err error) {
	if err != nil {
		s.report(p, "", err)
	}
}

// inside scans a part of a container.
func (s *scanner) inside(p part) {
	if s.done() {
		return
	}
	p.depth++
	if p.depth > maxDepth {
		s.report(p, "", fmt.Errorf("containers are nested more than %d deep, which is the limit", maxDepth))
		return
	}
	s.reportDamage(p, s.scan(p))
}

// scan tells a part's format by its first bytes.
func (s *scanner) scan(p part) error {
	head, err := p.head(headSize)
	if err != nil {
		return err
	}
	// What a container claims of this part says nothing of the parts inside it.
	contents := p
	contents.depth, contents.target = p.depth+1, ""
	switch {
	case isFatBinary(head):
		s.reportDamage(contents, s.fatBinary(contents))
	case isArchive(head):
		s.reportDamage(contents, s.archive(contents, strings.HasPrefix(head, thinMagic)))
	case strings.HasPrefix(head, kpackMagic):
		s.reportDamage(contents, s.kpack(contents))
	case strings.HasPrefix(head, elfMagic):
		return s.elf(p, head)
	case strings.HasPrefix(head, bitcodeMagic):
		s.report(p, strings.TrimSpace(p.target+" bitcode"), nil)
	case strings.HasPrefix(p.target, "gfx"):
		return fmt.Errorf("the entry for %s is neither a code object nor bitcode: it starts with %q", p.target, head[:min(len(head), 16)])
	case p.target != "":
		s.report(p, p.target+" code", nil)
	default:
		return s.foreign(p, head)
	}
	return nil
}
