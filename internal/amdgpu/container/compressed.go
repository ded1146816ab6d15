package container

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

const (
	compressedMagic = "CCOB"
	methodZlib      = 0
	methodZstd      = 1

	// maxInflated bounds one bundle, which is inflated into a temporary file.
	maxInflated = 4 << 30
	// A zstd stream may ask for memory in proportion to its bundle, within these bounds.
	minWindow, maxWindow = 128 << 20, 1 << 30
)

// A packed is a compressed bundle whose header has been read.
type packed struct {
	method uint16
	// stream is the compressed bytes, and size those with the header.
	stream    part
	size      int64
	plainSize uint64
	digest    [8]byte
}

// compressed returns the size of the compressed bundle that p starts with.
func (s *scanner) compressed(p part) (size int64, err error) {
	if p.File == "" {
		return 0, errors.New("it lies inside another, which is past the limit on nesting")
	}
	c, err := readPacked(p)
	if err != nil {
		return 0, err
	}
	temp, err := os.CreateTemp("", "hotlit-bundle-")
	if err != nil {
		return 0, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	if os.Remove(temp.Name()) != nil {
		defer func() { _ = os.Remove(temp.Name()) }()
	}
	defer func() { _ = temp.Close() }()
	if err := c.inflate(s.ctx, temp); err != nil {
		return 0, err
	}
	p.Extent = Extent{Size: int64(c.plainSize), source: temp}
	s.inside(p.named("compressed"))
	return c.size, nil
}

func readPacked(p part) (*packed, error) {
	r := p.Open()
	var start struct {
		Magic           uint32
		Version, Method uint16
	}
	if err := readHeader(r, &start); err != nil {
		return nil, err
	}
	c := &packed{method: start.Method}
	var total uint64
	var narrow [2]uint32
	fields, known := map[uint16][]any{1: {&narrow[1]}, 2: {&narrow}, 3: {&total, &c.plainSize}}[start.Version]
	if !known {
		return nil, fmt.Errorf("its version is %d, and only 1 to 3 are known", start.Version)
	}
	for _, field := range append(fields, &c.digest) {
		if err := readHeader(r, field); err != nil {
			return nil, err
		}
	}
	total, c.plainSize = total+uint64(narrow[0]), c.plainSize+uint64(narrow[1])
	switch {
	case c.method != methodZlib && c.method != methodZstd:
		return nil, fmt.Errorf("its method is %d, neither zlib nor zstd", c.method)
	case c.plainSize > maxInflated:
		return nil, fmt.Errorf("it claims to inflate to %d bytes, over the limit of %d GiB", c.plainSize, maxInflated>>30)
	}
	headerSize, _ := r.Seek(0, io.SeekCurrent)
	if start.Version == 1 {
		size, err := streamSize(p.from(headerSize), c.method, c.plainSize)
		if err != nil {
			return nil, fmt.Errorf("its data is damaged: %w", err)
		}
		total = uint64(headerSize + size)
	}
	p, err := p.slice(0, total)
	if err != nil {
		return nil, err
	}
	if p.Size < headerSize {
		return nil, fmt.Errorf("it claims %d bytes, less than its header", total)
	}
	c.stream, c.size = p.from(headerSize), p.Size
	return c, nil
}

// streamSize finds the end of a bundle of version 1, whose header does not give it.
func streamSize(p part, method uint16, plainSize uint64) (int64, error) {
	if method == methodZlib {
		source := p.Open()
		buffered := bufio.NewReader(source) // from a ByteReader, zlib takes no more than it needs
		r, err := zlib.NewReader(buffered)
		if err == nil {
			_, err = io.Copy(io.Discard, io.LimitReader(r, int64(plainSize)+1))
		}
		read, _ := source.Seek(0, io.SeekCurrent)
		return read - int64(buffered.Buffered()), err
	}
	head, err := p.head(zstd.HeaderMaxSize)
	var frame zstd.Header
	if err == nil {
		err = frame.Decode([]byte(head))
	}
	size := int64(frame.HeaderSize)
	for last := false; !last && err == nil; {
		var b [3]byte
		err = p.readAt(uint64(size), &b)
		block := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
		const runOfOneByte = 1
		if last, size = block&1 != 0, size+3; block>>1&3 == runOfOneByte {
			size++
		} else {
			size += block >> 3
		}
	}
	if frame.HasCheckSum {
		size += 4
	}
	return size, err
}

func (c *packed) open() (io.ReadCloser, error) {
	stream := bufio.NewReader(c.stream.Open())
	if c.method == methodZlib {
		return zlib.NewReader(stream)
	}
	window := min(max(2*c.plainSize, minWindow), maxWindow)
	decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func (c *packed) inflate(ctx context.Context, w io.Writer) error {
	r, err := c.open()
	if err != nil {
		return fmt.Errorf("it cannot be inflated: %w", err)
	}
	defer func() { _ = r.Close() }()
	// LLVM's zstd frames have no checksum of their own.
	sum := md5.New()
	for left := int64(c.plainSize) + 1; left > 0; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := io.CopyN(io.MultiWriter(w, sum), r, min(left, 16<<20))
		switch left -= n; {
		case err == nil:
			continue
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("it cannot be inflated: %w", err)
		case left != 1:
			return fmt.Errorf("it inflates to %d bytes, and claims %d", int64(c.plainSize)+1-left, c.plainSize)
		case !bytes.HasPrefix(sum.Sum(nil), c.digest[:]):
			return errors.New("what it inflates to does not match its hash")
		}
		return nil
	}
	return fmt.Errorf("it inflates to more than the %d bytes that it claims", c.plainSize)
}
