package metadata

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// maxDepth bounds recursion. AMDHSA metadata is five levels deep.
const maxDepth = 32

// Parse checks that data is one MessagePack value, followed at most by zero
// padding, whose maps have distinct string keys. The result shares data.
func Parse(data []byte) (Value, error) {
	p := parser{size: len(data)}
	rest, err := p.value(data, 0)
	if err != nil {
		return Value{}, err
	}
	if len(bytes.TrimLeft(rest, "\x00")) > 0 {
		return Value{}, p.errorf(rest, "%d bytes follow the value", len(rest))
	}
	return Value{slices.Clip(data[:len(data)-len(rest)])}, nil
}

type parser struct {
	size int
	keys [][]byte // of the maps that are open
}

func (p *parser) errorf(at []byte, format string, args ...any) error {
	return fmt.Errorf("MessagePack byte %d: %s", p.size-len(at), fmt.Sprintf(format, args...))
}

func (p *parser) value(b []byte, depth int) ([]byte, error) {
	if len(b) == 0 {
		return nil, p.errorf(b, "the data ends where a value should start")
	}
	switch kind := msgp.NextType(b); kind {
	case msgp.MapType, msgp.ArrayType:
		if depth == maxDepth {
			return nil, p.errorf(b, "nested more than %d deep", maxDepth)
		}
		return p.container(b, kind, depth+1)
	case msgp.StrType, msgp.BinType, msgp.IntType, msgp.UintType, msgp.BoolType, msgp.NilType, msgp.Float32Type, msgp.Float64Type:
		rest, err := msgp.Skip(b)
		if err != nil {
			return nil, p.errorf(b, "the %v is cut short", kind)
		}
		return rest, nil
	}
	return nil, p.errorf(b, "%#02x starts no value that metadata may hold", b[0])
}

func (p *parser) container(b []byte, kind msgp.Type, depth int) ([]byte, error) {
	readHeader := msgp.ReadArrayHeaderBytes
	if kind == msgp.MapType {
		readHeader = msgp.ReadMapHeaderBytes
	}
	n, rest, err := readHeader(b)
	if err != nil {
		return nil, p.errorf(b, "the %v is cut short", kind)
	}
	if uint64(n) > uint64(len(rest)) {
		return nil, p.errorf(b, "the %v claims %d items in %d bytes", kind, n, len(rest))
	}
	first := len(p.keys)
	for range n {
		if kind == msgp.MapType {
			key, after, err := msgp.ReadStringZC(rest)
			if err != nil {
				return nil, p.errorf(rest, "a map's key is not a whole string")
			}
			p.keys = append(p.keys, key)
			rest = after
		}
		if rest, err = p.value(rest, depth); err != nil {
			return nil, err
		}
	}
	// Readers disagree on which of two equal keys wins.
	keys := p.keys[first:]
	slices.SortFunc(keys, bytes.Compare)
	for i := 1; i < len(keys); i++ {
		if bytes.Equal(keys[i-1], keys[i]) {
			return nil, p.errorf(b, "the map repeats key %q", keys[i])
		}
	}
	p.keys = p.keys[:first]
	return rest, nil
}
