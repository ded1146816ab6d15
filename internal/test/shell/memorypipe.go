package shell

import (
	"bytes"
	"io"
	"sync"
	"syscall"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// pipeCapacity is what a pipe of Linux's holds before its writer has to wait.
const pipeCapacity = 64 << 10

// inTurn runs two stages one after the other, as a system's pipe allows too if the first writes little.
// To hand over between two goroutines takes longer than most commands of hotlit's own do.
func (r *running) inTurn(writer, reader stage, std streams) []proc.Exit {
	statuses := make([]proc.Exit, 2)
	var pipe memoryPipe
	pipe.runReader = func() { statuses[1] = r.stage(reader, streams{&pipe, std.out, std.err}) }
	statuses[0] = r.stage(writer, streams{std.in, &pipe, std.err})
	pipe.finish()
	return statuses
}

// A memoryPipe holds what is written to it, and starts its reader only when it is full or finished.
// Both of its ends are the same value, so that a reader can tell whose text it has.
type memoryPipe struct {
	runReader func()
	// writing is held by a writer, since a program's two streams may both lead here.
	writing sync.Mutex
	held    bytes.Buffer
	// The rest carry all that comes after held. They are nil until that is full.
	restIn  *io.PipeWriter
	restOut *io.PipeReader
	reader  sync.WaitGroup
}

func (p *memoryPipe) Write(data []byte) (int, error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if len(data) == 0 {
		return 0, nil
	}
	if p.restIn == nil {
		if p.held.Len()+len(data) <= pipeCapacity {
			return p.held.Write(data)
		}
		p.restOut, p.restIn = io.Pipe()
		p.reader.Go(func() {
			p.runReader()
			p.restOut.CloseWithError(syscall.EPIPE)
		})
	}
	return p.restIn.Write(data)
}

func (p *memoryPipe) Read(data []byte) (int, error) {
	if p.held.Len() > 0 || p.restOut == nil {
		return p.held.Read(data)
	}
	return p.restOut.Read(data)
}

// finish ends the text, and returns once the reader has run.
func (p *memoryPipe) finish() {
	if p.restIn == nil {
		p.runReader()
		return
	}
	_ = p.restIn.Close()
	p.reader.Wait()
}
