package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

// A kpack archive is how ROCm ships device code apart from its host libraries.
// It has a header, the objects, and then a table in MessagePack that runs to the end.
const (
	kpackMagic   = "KPAK"
	kpackVersion = 1

	maxKpackTable = 128 << 20
	// maxKpackObjects is also the limit of ROCm's own reader.
	maxKpackObjects = 1 << 20
)

// A kpackEntry is the code of one translation unit for one target.
type kpackEntry struct {
	// binary is the host file's path in its build, with # and the unit's number.
	binary, target string
	ordinal        uint64
	plainSize      uint64
}

// A kpack is an archive whose table has been read.
type kpack struct {
	part
	// entries are in the order of their ordinals, which index stored.
	entries    []kpackEntry
	stored     []Extent
	compressed bool
}

func (s *scanner) kpack(p part) error {
	k, err := readKpack(p)
	if err != nil {
		return err
	}
	s.kpackEntries(k, k.entries)
	return nil
}

func (s *scanner) kpackEntries(k *kpack, entries []kpackEntry) {
	// Several binaries may share one object.
	sameObject := func(a, b kpackEntry) bool { return a.ordinal == b.ordinal }
	for _, entry := range slices.CompactFunc(entries, sameObject) {
		p := k.named(entry.binary)
		p.Extent, p.target = k.stored[entry.ordinal], targetOf("-"+entry.target)
		switch {
		case s.done():
			return
		case entry.plainSize > maxInflated:
			s.report(p, "", overInflationLimit(entry.plainSize))
		case k.compressed:
			p.Extent = inflating(p.Extent, int64(entry.plainSize))
			s.inside(p)
		case uint64(p.Size) != entry.plainSize:
			s.report(p, "", fmt.Errorf("it has %d bytes, and the table claims %d", p.Size, entry.plainSize))
		default:
			s.inside(p)
		}
	}
}

func readKpack(p part) (*kpack, error) {
	k := &kpack{part: p}
	if err := k.read(); err != nil {
		return nil, fmt.Errorf("kpack archive: %w", err)
	}
	return k, nil
}

func (k *kpack) read() error {
	table, err := k.readTable()
	if err != nil {
		return err
	}
	if version, _ := table.Get("format_version").Uint(); version != kpackVersion {
		return fmt.Errorf("its table's version is %v, and only %d is known", table.Get("format_version"), kpackVersion)
	}
	scheme := table.Get("compression_scheme")
	switch name, _ := scheme.Text(); {
	case name == "none" || !scheme.Exists():
		err = k.locateBlobs(table.Get("blobs"))
	case name == "zstd-per-kernel":
		k.compressed = true
		err = k.locateFrames(table)
	default:
		err = fmt.Errorf("its compression scheme, %.40q, is neither none nor zstd-per-kernel", scheme)
	}
	if err != nil {
		return err
	}
	return k.readEntries(table.Get("toc"))
}

func (k *kpack) readTable() (table metadata.Value, err error) {
	var header struct {
		Magic       [len(kpackMagic)]byte
		Version     uint32
		TableOffset uint64
	}
	if err := readHeader(k.Open(), &header); err != nil {
		return table, err
	}
	switch {
	case string(header.Magic[:]) != kpackMagic:
		return table, fmt.Errorf("it starts with %q, not %q", header.Magic, kpackMagic)
	case k.File == "":
		return table, errInsideCompressed
	case header.Version != kpackVersion:
		return table, fmt.Errorf("its version is %d, and only %d is known", header.Version, kpackVersion)
	case header.TableOffset >= uint64(k.Size):
		return table, fmt.Errorf("it is truncated: its table should be at offset %#x, and it has %d bytes", header.TableOffset, k.Size)
	}
	if table, err = k.from(int64(header.TableOffset)).messagePack(maxKpackTable); err != nil {
		return table, fmt.Errorf("its table at offset %#x: %w", header.TableOffset, err)
	}
	return table, nil
}

// messagePack reads p as one value.
func (p part) messagePack(limit int64) (metadata.Value, error) {
	if p.Size > limit {
		return metadata.Value{}, fmt.Errorf("%d bytes is over the limit of %d MiB", p.Size, limit>>20)
	}
	data := make([]byte, p.Size)
	if _, err := io.ReadFull(p.Open(), data); err != nil {
		return metadata.Value{}, err
	}
	return metadata.Parse(data)
}

// placeIn returns the part of the archive that two keys of a map describe.
func (k *kpack) placeIn(fields metadata.Value, offsetKey, sizeKey string) (part, error) {
	offset, hasOffset := fields.Get(offsetKey).Uint()
	size, hasSize := fields.Get(sizeKey).Uint()
	if !hasOffset || !hasSize {
		return part{}, fmt.Errorf("the table lacks its %s or its %s", offsetKey, sizeKey)
	}
	return k.slice(offset, size)
}

func checkObjectCount(count int) error {
	if count > maxKpackObjects {
		return fmt.Errorf("it claims %d objects; the limit is %d", count, maxKpackObjects)
	}
	return nil
}

func (k *kpack) locateBlobs(blobs metadata.Value) error {
	if err := checkObjectCount(blobs.Len()); err != nil {
		return err
	}
	room := k.Size
	for ordinal, blob := range blobs.Items() {
		p, err := k.placeIn(blob, "offset", "size")
		if err != nil {
			return fmt.Errorf("object %d: %w", ordinal, err)
		}
		room -= p.Size
		if room < 0 {
			return errOverlap
		}
		k.stored = append(k.stored, p.Extent)
	}
	return nil
}

// locateFrames reads a count, and then for each object the length of its frame, which follows.
func (k *kpack) locateFrames(table metadata.Value) error {
	const fieldSize = 4
	payload, err := k.placeIn(table, "zstd_offset", "zstd_size")
	if err != nil {
		return fmt.Errorf("its compressed objects: %w", err)
	}
	var count uint32
	if err := cmp.Or(payload.readAt(0, &count), checkObjectCount(int(count))); err != nil {
		return err
	}
	at := uint64(fieldSize)
	for ordinal := range count {
		var length uint32
		if err := payload.readAt(at, &length); err != nil {
			return fmt.Errorf("object %d: %w", ordinal, err)
		}
		frame, err := payload.slice(at+fieldSize, uint64(length))
		if err != nil {
			return fmt.Errorf("object %d: %w", ordinal, err)
		}
		k.stored = append(k.stored, frame.Extent)
		at += fieldSize + uint64(length)
	}
	return nil
}

func (k *kpack) readEntries(toc metadata.Value) error {
	if !toc.IsMap() {
		return errors.New("its table has no map of binaries")
	}
	// claims holds the first entry that names each object.
	claims := make([]*kpackEntry, len(k.stored))
	for binary, targets := range toc.Fields() {
		if !targets.IsMap() {
			return fmt.Errorf("the table has no map of targets for %.200s", binary)
		}
		for target, fields := range targets.Fields() {
			ordinal, hasOrdinal := fields.Get("ordinal").Uint()
			size, hasSize := fields.Get("original_size").Uint()
			entry := kpackEntry{binary, target, ordinal, size}
			switch {
			case !hasOrdinal || !hasSize:
				return fmt.Errorf("the entry of %.200s for %.40s lacks its ordinal or its size", binary, target)
			case ordinal >= uint64(len(claims)):
				return fmt.Errorf("the entry of %.200s for %.40s is object %d, and there are only %d", binary, target, ordinal, len(claims))
			case claims[ordinal] == nil:
				claims[ordinal] = &entry
			case claims[ordinal].plainSize != size:
				return fmt.Errorf("two entries disagree on the size of object %d", ordinal)
			}
			k.entries = append(k.entries, entry)
		}
	}
	if unclaimed := slices.Index(claims, nil); unclaimed >= 0 {
		return fmt.Errorf("object %d is in no entry of its table", unclaimed)
	}
	slices.SortStableFunc(k.entries, func(a, b kpackEntry) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return nil
}
