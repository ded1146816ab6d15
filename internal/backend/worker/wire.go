package worker

import (
	"encoding/binary"
	"encoding/json"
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
	Object         []byte `json:"-"`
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
	Object []byte `json:"-"`
	Log    string `json:"-"`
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

func send[H Request | Reply](w io.Writer, header *H, blob []byte) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	sizes := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), uint64(len(blob)))
	// One write wakes the reader once. A large object is not worth copying for that.
	const small = 32 << 10
	joined := min(len(blob), small)
	if _, err := w.Write(slices.Concat(sizes, text, blob[:joined])); err != nil || joined == len(blob) {
		return err
	}
	_, err = w.Write(blob[joined:])
	return err
}

func receive[H Request | Reply](r io.Reader, header *H) (blob []byte, err error) {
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
	return data[sizes[0]:], json.Unmarshal(data[:sizes[0]], header)
}
