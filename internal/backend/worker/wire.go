package worker

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"time"
)

// These bound what a damaged worker can make us allocate.
const (
	maxHeader = 1 << 20
	maxBlob   = 2 << 30
)

// A Request is one rewrite.
type Request struct {
	// Serial counts a process's requests from 1, and the reply repeats it.
	Serial         uint64
	Object         []byte
	Source, Target string
	WithOptions    bool
	OptionsSize    uint64
	Flags          uint64
	NullArgs       bool
	Dir            string
	Setenv         []string
}

// A Reply is the answer to a Request.
type Reply struct {
	Serial uint64
	Object []byte
	Log    string
	Status int32
	Reason string
	// Problem says why no call could be made.
	Problem string
	// Unusable is set if the Problem would be every call's.
	Unusable bool
	Usage    Usage
	// Spent is set if the process should serve no other caller.
	Spent bool
}

// Usage is what a call cost.
type Usage struct {
	Wall, CPU  time.Duration
	PeakMemory int64
}

// A message is sent as two sizes, its header and its object.
type message interface {
	// header returns pointers to the fields that are sent before the object.
	header() []any
}

func (r *Request) header() []any {
	return []any{&r.Serial, &r.Source, &r.Target, &r.WithOptions, &r.OptionsSize, &r.Flags, &r.NullArgs, &r.Dir, &r.Setenv}
}

func (r *Reply) header() []any {
	return []any{&r.Serial, &r.Status, &r.Reason, &r.Problem, &r.Unusable, &r.Usage.Wall, &r.Usage.CPU, &r.Usage.PeakMemory, &r.Spent}
}

func send(w io.Writer, m message, blob []byte) error {
	header := appendFields(nil, m.header())
	sizes := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), uint64(len(blob)))
	// One write wakes the reader once. A large object is not worth copying for that.
	const small = 32 << 10
	joined := min(len(blob), small)
	if _, err := w.Write(slices.Concat(sizes, header, blob[:joined])); err != nil || joined == len(blob) {
		return err
	}
	_, err := w.Write(blob[joined:])
	return err
}

func receive(r io.Reader, m message) (blob []byte, err error) {
	var sizes [2]uint64
	if err := binary.Read(r, binary.LittleEndian, &sizes); err != nil {
		return nil, err
	}
	if sizes[0] > maxHeader || sizes[1] > maxBlob {
		return nil, fmt.Errorf("a message claims %d and %d bytes", sizes[0], sizes[1])
	}
	data := make([]byte, sizes[0]+sizes[1])
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	return data[sizes[0]:], readFields(data[:sizes[0]], m.header())
}
