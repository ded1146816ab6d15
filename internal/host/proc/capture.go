package proc

import (
	"fmt"
	"sync"
)

// logEnds is how much of each end of an overlong output is kept.
const logEnds = 16 << 10

// A Capture collects output in bounded memory, from any number of goroutines.
// Past its limit it keeps only the two ends. The zero value suits a log.
type Capture struct {
	Limit int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (c *Capture) limit() int64 { return int64(max(c.Limit, 2*logEnds)) }

func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasWhole := c.total <= c.limit()
	c.total += int64(len(p))
	switch {
	case c.total <= c.limit():
		c.head = append(c.head, p...)
	case wasWhole:
		head := append([]byte(nil), c.head[:min(len(c.head), logEnds)]...)
		head = append(head, p[:logEnds-len(head)]...)
		c.tail = append(append(c.tail, lastEnd(c.head)...), lastEnd(p)...)
		c.head = head
	default:
		c.tail = append(append(c.tail[:0], lastEnd(c.tail)...), lastEnd(p)...)
	}
	return len(p), nil
}

func lastEnd(p []byte) []byte { return p[max(0, len(p)-logEnds):] }

// Whole reports whether nothing was dropped.
func (c *Capture) Whole() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total <= c.limit()
}

// Bytes returns the output, with a line in place of what was dropped.
func (c *Capture) Bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total <= c.limit() {
		return c.head
	}
	return fmt.Appendf(nil, "%s\n[%d bytes of output left out]\n%s", c.head, c.total-2*logEnds, lastEnd(c.tail))
}

func (c *Capture) String() string { return string(c.Bytes()) }
