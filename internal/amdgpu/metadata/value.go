// Package metadata reads and edits the MessagePack tree in an AMDHSA note.
//
// A Value is a view of its own encoding, so a tree costs no memory, keeps the
// order of its keys, and encodes every part that was not edited byte for byte.
// Values never change: With and Array build new ones.
package metadata

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// A Value is one node of a tree. The zero Value stands for an absent one:
// it has no keys and no items, and is neither a number nor a string.
type Value struct {
	// raw has passed Parse or came from msgp's encoder, so reading it cannot fail.
	raw []byte
}

// Exists reports whether v is anything but the zero Value.
func (v Value) Exists() bool { return v.raw != nil }

// Bytes returns v's encoding, which the caller must not change.
func (v Value) Bytes() []byte { return v.raw }

// IsMap reports whether v is a map.
func (v Value) IsMap() bool { return msgp.NextType(v.raw) == msgp.MapType }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return msgp.NextType(v.raw) == msgp.ArrayType }

// Uint returns v if it is an integer that is not negative.
func (v Value) Uint() (uint64, bool) {
	n, _, err := msgp.ReadUint64Bytes(v.raw)
	return n, err == nil
}

// Text returns v if it is a string.
func (v Value) Text() (string, bool) {
	s, _, err := msgp.ReadStringBytes(v.raw)
	return s, err == nil
}

// Get returns the value of a map's key, or the zero Value.
// It takes time in proportion to the map's size in bytes.
func (v Value) Get(key string) Value {
	for k, value := range v.pairs {
		if string(k) == key {
			return value
		}
	}
	return Value{}
}

// Fields yields a map's keys and values in order.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for k, value := range v.pairs {
			if !yield(string(k), value) {
				return
			}
		}
	}
}

func (v Value) pairs(yield func([]byte, Value) bool) {
	n, rest, _ := msgp.ReadMapHeaderBytes(v.raw)
	for range n {
		var key []byte
		var value Value
		key, rest, _ = msgp.ReadStringZC(rest)
		value, rest = cut(rest)
		if !yield(key, value) {
			return
		}
	}
}

// Len returns the number of an array's items.
func (v Value) Len() int {
	n, _, _ := msgp.ReadArrayHeaderBytes(v.raw)
	return int(n)
}

// Items returns an array's items in a new slice.
func (v Value) Items() []Value {
	n, rest, _ := msgp.ReadArrayHeaderBytes(v.raw)
	items := make([]Value, n)
	for i := range items {
		items[i], rest = cut(rest)
	}
	return items
}

func cut(b []byte) (first Value, rest []byte) {
	rest, _ = msgp.Skip(b)
	n := len(b) - len(rest)
	return Value{b[:n:n]}, rest
}

// String returns v on one line, in the manner of YAML's flow style.
// Equal trees give equal strings, however their numbers were encoded.
func (v Value) String() string {
	var parts []string
	switch msgp.NextType(v.raw) {
	case msgp.MapType:
		for key, value := range v.Fields() {
			parts = append(parts, key+": "+value.String())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case msgp.ArrayType:
		for _, item := range v.Items() {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case msgp.StrType:
		s, _ := v.Text()
		return s
	case msgp.NilType:
		return "null"
	case msgp.InvalidType:
		return "(absent)"
	}
	if n, ok := v.Uint(); ok {
		return strconv.FormatUint(n, 10)
	}
	scalar, _, _ := msgp.ReadIntfBytes(v.raw)
	return fmt.Sprint(scalar)
}
