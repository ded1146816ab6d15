package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
)

// Version is that of the format. It grows only when an older reader would misread a bundle.
const Version = 1

const (
	manifestName = "manifest.json"
	magic        = "PK\x03\x04"

	maxFile     = 1 << 30
	maxObject   = 512 << 20
	maxText     = 64 << 20
	maxManifest = 4 << 20
)

// A member is a file of the archive. The names are ours, so none read from an archive is ever a path.
type member struct {
	name  string
	limit uint64
	data  *[]byte
}

func (b *Bundle) members() []member {
	e := &b.Evidence
	all := []member{{"input.co", maxObject, &e.Input}, {"output.co", maxObject, &e.Output}, {"checks.txt", maxText, &e.Checks}, {"log.txt", maxText, &b.Log}}
	if b.Script != nil {
		all = append(all, member{"test.txt", maxText, &b.Script.Text})
	}
	return all
}

func (m member) fits(size uint64) error {
	if size > m.limit {
		return fmt.Errorf("%s: %d bytes is over the limit of %d MiB", m.name, size, m.limit>>20)
	}
	return nil
}

// A manifest lists the other members, so that a lost one is noticed.
type manifest struct {
	*Bundle
	Members []string `json:"members"`
}

func (b *Bundle) encode() ([]byte, error) {
	members := slices.DeleteFunc(b.members(), func(m member) bool { return *m.data == nil })
	head := manifest{Bundle: b}
	for _, m := range members {
		head.Members = append(head.Members, m.name)
	}
	var text, archive bytes.Buffer
	if err := result.WriteJSON(&text, head); err != nil {
		return nil, err
	}
	w := zip.NewWriter(&archive)
	for _, m := range append([]member{{manifestName, maxManifest, new(text.Bytes())}}, members...) {
		if err := m.fits(uint64(len(*m.data))); err != nil {
			return nil, err
		}
		f, err := w.CreateHeader(&zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return nil, err
		}
		if _, err := f.Write(*m.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// Is reports whether a file starts as a bundle does.
func Is(path string) bool { return files.HasPrefix(path, magic) }

// Read opens a bundle of this version or an earlier one.
func Read(path string) (*Bundle, error) {
	data, err := files.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	b, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func decode(data []byte) (*Bundle, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errors.New("not a bundle, or a damaged one: it is not a whole zip archive")
	}
	var text []byte
	if err := (member{manifestName, maxManifest, &text}).read(archive); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("not a bundle: it has no %s; if it is an archive of bundles, unpack it first", manifestName)
	} else if err != nil {
		return nil, err
	}
	b := &Bundle{}
	head := manifest{Bundle: b}
	switch err := json.Unmarshal(text, &head); {
	case b.Version > Version:
		return nil, fmt.Errorf("a bundle of version %d needs a newer hotlit; this one reads up to version %d", b.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", manifestName, err)
	case b.Version < 1 || b.Evidence.Signature == "":
		return nil, fmt.Errorf("not a bundle: %s gives no version or no failure", manifestName)
	case b.Evidence.Step != "" && !slices.Contains(head.Members, "input.co"):
		return nil, fmt.Errorf("%s is damaged: it has a step to replay and no input", manifestName)
	}
	for _, m := range b.members() {
		if slices.Contains(head.Members, m.name) {
			if err := m.read(archive); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

func (m member) read(archive *zip.Reader) error {
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == m.name })
	if i < 0 {
		return fmt.Errorf("%s: %w", m.name, fs.ErrNotExist)
	}
	f := archive.File[i]
	if !f.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", m.name)
	}
	// Package zip holds a member to the size that it declares, and to its checksum.
	if err := m.fits(f.UncompressedSize64); err != nil {
		return err
	}
	r, err := f.Open()
	if err == nil {
		*m.data, err = io.ReadAll(r)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", m.name, err)
	}
	return nil
}
