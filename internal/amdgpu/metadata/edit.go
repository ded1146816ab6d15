package metadata

import "github.com/tinylib/msgp/msgp"

// Uint returns n in the shortest unsigned encoding, as LLVM writes it.
func Uint(n uint64) Value { return Value{msgp.AppendUint64(nil, n)} }

// Text returns s as a Value.
func Text(s string) Value { return Value{msgp.AppendString(nil, s)} }

// Array returns an array of items, all of which must exist.
func Array(items ...Value) Value {
	raw := msgp.AppendArrayHeader(nil, uint32(len(items)))
	for _, item := range items {
		raw = append(raw, item.raw...)
	}
	return Value{raw}
}

// With returns a copy of the map v in which key has the given value. The key
// keeps its place; a new one goes last. The zero Value counts as an empty map.
func (v Value) With(key string, value Value) Value {
	n, body, _ := msgp.ReadMapHeaderBytes(v.raw)
	raw := make([]byte, 0, len(v.raw)+len(value.raw))
	if old := v.Get(key); old.Exists() {
		rest := body
		for {
			var k []byte
			k, rest, _ = msgp.ReadStringZC(rest)
			if string(k) == key {
				raw = append(append(raw, v.raw[:len(v.raw)-len(rest)]...), value.raw...)
				return Value{append(raw, rest[len(old.raw):]...)}
			}
			_, rest = cut(rest)
		}
	}
	raw = append(msgp.AppendMapHeader(raw, n+1), body...)
	return Value{append(msgp.AppendString(raw, key), value.raw...)}
}
