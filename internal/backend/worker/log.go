package worker

import (
	"os"
	"sync"
	"syscall"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// maxLog bounds the log of one call. Tests match logs, so it is generous.
const maxLog = 16 << 20

// A logReader collects what a worker prints. A call's log is whole once the reply has come,
// though the end of it may still lie in the pipe. So a call that prints nothing wakes nobody.
type logReader struct {
	pipe syscall.RawConn
	// closed is closed when the worker and all its children have closed the pipe.
	closed chan struct{}

	// mu is held from reading the pipe until the bytes are in text.
	mu   sync.Mutex
	text *proc.Capture
	buf  [32 << 10]byte
}

// readLog takes over a pipe, and empties it whenever it has something, so that the worker never waits long.
func readLog(pipe *os.File) *logReader {
	l := &logReader{closed: make(chan struct{}), text: &proc.Capture{Limit: maxLog}}
	l.pipe, _ = pipe.SyscallConn() // It fails only for a file that is nil.
	go func() {
		_ = l.pipe.Read(l.drain)
		closeAll(pipe)
		close(l.closed)
	}()
	return l
}

// drain reads what the pipe holds, and reports whether that was its end.
func (l *logReader) drain(fd uintptr) (ended bool) {
	for {
		if n, ended := l.readOnce(fd); n <= 0 {
			return ended
		}
	}
}

func (l *logReader) readOnce(fd uintptr) (n int, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, ended = readWithoutWaiting(fd, l.buf[:])
	_, _ = l.text.Write(l.buf[:n])
	return n, ended
}

// take returns all that has been printed since it was last called.
func (l *logReader) take() string {
	// A thread of the library's could print for ever, but no pipe holds more than this.
	const mostHeld = 1 << 20
	_ = l.pipe.Control(func(fd uintptr) { // It fails once the pipe has been read to its end.
		for left, n := mostHeld, 1; left > 0 && n > 0; left -= n {
			n, _ = l.readOnce(fd)
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.text.String()
	l.text = &proc.Capture{Limit: maxLog}
	return text
}

// takeRest is take for a worker that is ending.
func (l *logReader) takeRest() string {
	<-l.closed
	return l.take()
}
