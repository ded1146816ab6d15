package worker

import (
	"os"
	"syscall"
	"time"
)

// A Handler is the rewriter inside a worker. It logs to standard error.
type Handler interface {
	// Rewrite sets Usage.Wall if it can time the call more closely than its caller.
	Rewrite(Request) Reply
	// Exit runs last; it may end the process itself.
	Exit()
}

// The descriptors on which a worker finds its pipes.
const (
	requestsFD = 3
	repliesFD  = 4
)

// maxGrowth is how much a worker may grow after loading its rewriter before it
// is replaced, so that a leak cannot add up over a run.
const maxGrowth = 128 << 20

// Main returns a worker's main function, for proc.Serve. open is given Pool.Arg.
func Main(open func(arg string) Handler) func(args []string) int {
	return func(args []string) int {
		handler := open(args[0])
		if underDebugger := len(args) > 1; underDebugger {
			return serveOnce(handler, args[1])
		}
		return serve(handler)
	}
}

func serve(handler Handler) int {
	requests, replies := os.NewFile(requestsFD, "requests"), os.NewFile(repliesFD, "replies")
	keepFromChildren(requests, replies)
	loaded := peakMemory(os.Getpid())
	for {
		var req Request
		var err error
		if req.Object, err = receive(requests, &req); err != nil {
			handler.Exit()
			return 0
		}
		reply := answer(handler, req)
		reply.Serial = req.Serial
		// A child that is left could write into a later call's log.
		reply.Spent = reply.Usage.PeakMemory-loaded > maxGrowth || hasChildren()
		makeRoom(reply.Object)
		if send(replies, &reply, reply.Object) != nil {
			return 1
		}
	}
}

func answer(handler Handler, req Request) Reply {
	if err := os.Chdir(req.Dir); err != nil {
		return Reply{Problem: err.Error()}
	}
	self, start := os.Getpid(), time.Now()
	before, _ := ownUsage()
	reply := handler.Rewrite(req)
	// A library that forks can return twice, and only the worker itself may answer.
	if os.Getpid() != self {
		syscall.Exit(0)
	}
	if reply.Usage.Wall == 0 {
		reply.Usage.Wall = time.Since(start)
	}
	after, reported := ownUsage()
	reply.Usage.CPU, reply.Usage.PeakMemory = after-before, ownPeak(reported)
	return reply
}
