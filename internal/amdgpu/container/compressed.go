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

	"github.com/klauspost/compress/zstd"

	"github.com/hotlit/hotlit/internal/host/files"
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
		return 0, errInsideCompressed
	}
	c, err := readPacked(p)
	if err != nil {
		return 0, err
	}
	temp, err := files.Nameless()
	if err != nil {
		return 0, err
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
	total, err := c.readSizes(r, start.Version)
	if err != nil {
		return nil, err
	}
	if err := readHeader(r, &c.digest); err != nil {
		return nil, err
	}
	switch {
	case c.method != methodZlib && c.method != methodZstd:
		return nil, fmt.Errorf("its method is %d, neither zlib nor zstd", c.method)
	case c.plainSize > maxInflated:
		return nil, overInflationLimit(c.plainSize)
	}
	headerSize, _ := r.Seek(0, io.SeekCurrent)
	if start.Version == 1 {
		size, err := streamSize(p.from(headerSize), c.method, c.plainSize)
		if err != nil {
			return nil, fmt.Errorf("its data is damaged: %w", err)
		}
		total = uint64(headerSize + size)
	}
	p, err = p.slice(0, total)
	if err != nil {
		return nil, err
	}
	if p.Size < headerSize {
		return nil, fmt.Errorf("it claims %d bytes, less than its header", total)
	}
	c.stream, c.size = p.from(headerSize), p.Size
	return c, nil
}

// readSizes sets the inflated size, and returns the stored one, which version 1 lacks.
func (c *packed) readSizes(r io.Reader, version uint16) (total uint64, err error) {
	var narrow struct{ Total, Plain uint32 }
	switch version {
	case 1:
		err = readHeader(r, &narrow.Plain)
	case 2:
		err = readHeader(r, &narrow)
	case 3:
		var wide struct{ Total, Plain uint64 }
		err = readHeader(r, &wide)
		c.plainSize = wide.Plain
		return wide.Total, err
	default:
		err = fmt.Errorf("its version is %d, and only 1 to 3 are known", version)
	}
	c.plainSize = uint64(narrow.Plain)
	return uint64(narrow.Total), err
}

// streamSize finds the end of a bundle of version 1, whose header does not give it.
func streamSize(p part, method uint16, plainSize uint64) (int64, error) {
	if method == methodZlib {
		return zlibStreamSize(p, plainSize)
	}
	return zstdFrameSize(p)
}

// zlibStreamSize inflates the stream, since nothing else tells where it ends.
func zlibStreamSize(p part, plainSize uint64) (int64, error) {
	source := p.Open()
	buffered := bufio.NewReader(source) // from a ByteReader, zlib takes no more than it needs
	r, err := zlib.NewReader(buffered)
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(r, int64(plainSize)+1))
	}
	read, _ := source.Seek(0, io.SeekCurrent)
	return read - int64(buffered.Buffered()), err
}

// zstdFrameSize steps from one block's header to the next, as RFC 8878 lays them out.
func zstdFrameSize(p part) (int64, error) {
	const (
		blockHeaderSize = 3
		checksumSize    = 4
		runOfOneByte    = 1 // the type of a block that stores only the byte to repeat
	)
	head, err := p.head(zstd.HeaderMaxSize)
	if err != nil {
		return 0, err
	}
	var frame zstd.Header
	if err := frame.Decode([]byte(head)); err != nil {
		return 0, err
	}
	size := int64(frame.HeaderSize)
	for isLast := false; !isLast; {
		var b [blockHeaderSize]byte
		if err := p.readAt(uint64(size), &b); err != nil {
			return 0, err
		}
		header := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
		isLast = header&1 != 0
		blockType, stored := header>>1&3, header>>3
		if blockType == runOfOneByte {
			stored = 1
		}
		size += blockHeaderSize + stored
	}
	if frame.HasCheckSum {
		size += checksumSize
	}
	return size, nil
}

func overInflationLimit(size uint64) error {
	return fmt.Errorf("it claims to inflate to %d bytes, over the limit of %d GiB", size, maxInflated>>30)
}

func (c *packed) open() (io.ReadCloser, error) {
	if c.method == methodZlib {
		return zlib.NewReader(bufio.NewReader(c.stream.Open()))
	}
	return openZstd(c.stream.Open(), c.plainSize)
}

func openZstd(r io.Reader, plainSize uint64) (io.ReadCloser, error) {
	stream := bufio.NewReader(r)
	window := min(max(2*plainSize, minWindow), maxWindow)
	decoder, err := zstd.NewReader(stream,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window))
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
	const chunkSize = 16 << 20 // between two looks at ctx
	// One byte more than is claimed is asked for, to notice a stream that is too long.
	for left := int64(c.plainSize) + 1; left > 0; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := io.CopyN(io.MultiWriter(w, sum), r, min(left, chunkSize))
		left -= n
		switch {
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
