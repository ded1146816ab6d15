package container

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	archiveMagic     = "!<arch>\n"
	thinMagic        = "!<thin>\n"
	memberHeaderSize = 60
	headerEnd        = "`\n"
	longNamesTable   = "//"
)

// A memberHeader comes before each member. Its fields are text, padded with spaces.
type memberHeader struct {
	Name [16]byte
	_    [32]byte // the date, owner, group and mode
	Size [10]byte
	End  [2]byte
}

// isTableName reports whether a member is the archive's own table of long names or of symbols.
func isTableName(name string) bool {
	isSymbols := name == "/" || strings.HasPrefix(name, "/SYM64") || strings.HasPrefix(name, "/<")
	return isSymbols || name == longNamesTable
}

func isArchive(head string) bool {
	return strings.HasPrefix(head, archiveMagic) || strings.HasPrefix(head, thinMagic)
}

// An archive is read in GNU's format or BSD's. A thin one holds only the paths of its members.
type archive struct {
	part
	thin      bool
	longNames part
	followed  map[string]bool
}

func (s *scanner) archive(p part, thin bool) error {
	if thin && p.depth > 1 {
		return errors.New("a thin archive inside another container is past the limit on nesting")
	}
	a := &archive{part: p, thin: thin, followed: map[string]bool{}}
	for at := int64(len(archiveMagic)); at < p.Size && !s.done(); {
		size, err := a.member(s, p.from(at))
		if err != nil {
			return fmt.Errorf("archive member at offset %#x: %w", at, err)
		}
		padding := size & 1 // Members start at even offsets.
		at += memberHeaderSize + size + padding
	}
	return nil
}

// member scans the member that p starts with, and returns the size of what follows its header.
func (a *archive) member(s *scanner, p part) (int64, error) {
	var header memberHeader
	if err := readHeader(p.Open(), &header); err != nil {
		return 0, err
	}
	name := strings.TrimRight(string(header.Name[:]), " ")
	size, err := strconv.ParseUint(strings.TrimSpace(string(header.Size[:])), 10, 64)
	if err != nil || string(header.End[:]) != headerEnd {
		return 0, errors.New("its header is damaged")
	}
	isTable := isTableName(name)
	if a.thin && !isTable {
		size = 0
	}
	body, err := p.slice(memberHeaderSize, size)
	if err != nil {
		return 0, err
	}
	if isTable {
		if name == longNamesTable {
			a.longNames = body
		}
		return body.Size, nil
	}
	if name, body, err = a.resolve(name, body); err != nil {
		return 0, err
	}
	if !a.thin {
		s.inside(body.named(name))
	} else if !a.followed[name] { // each member of a nested archive names that archive
		a.followed[name] = true
		path := name
		if !filepath.IsAbs(path) {
			dir, _ := filepath.Split(a.File) // not cleaned, since .. may follow a link
			path = dir + path
		}
		body.depth++
		s.file(path, body.named(name), s.scan)
	}
	return int64(size), nil
}

// resolve finds a name that did not fit in the header, and the contents without it.
func (a *archive) resolve(name string, body part) (string, part, error) {
	if text, isBSD := strings.CutPrefix(name, "#1/"); isBSD && text != "" {
		size, err := strconv.ParseInt(text, 10, 64)
		if err != nil || size < 0 || size > min(body.Size, maxName) {
			return "", body, fmt.Errorf("its name claims %q bytes", text)
		}
		name, err = body.head(size)
		return strings.TrimRight(name, "\x00"), body.from(size), err
	}
	if text, isLong := strings.CutPrefix(name, "/"); isLong {
		text, _, _ = strings.Cut(text, ":")
		offset, err := strconv.ParseInt(strings.TrimRight(text, " /"), 10, 64)
		if err != nil || offset < 0 || offset >= a.longNames.Size {
			return "", body, fmt.Errorf("its name, %q, is not in the table of names", name)
		}
		if name, err = a.longNames.from(offset).head(maxName); err != nil {
			return "", body, err
		}
		name, _, _ = strings.Cut(name, "\n")
		name, _, _ = strings.Cut(name, "\x00")
	}
	return strings.TrimSuffix(name, "/"), body, nil
}
