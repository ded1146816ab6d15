package worker

import (
	"fmt"
	"os"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Handler is the rewriter inside a worker. It logs to standard error.
type Handler interface {
	// Rewrite sets Usage.Wall if it can time the call more closely than its caller.
	Rewrite(Request) Reply
	// Exit runs last; it may end the process itself.
	Exit()
}

// Serve makes this process a worker if it was started as one in that role.
// Call it from init; see proc.Serve.
func Serve(role string, open func(arg string) Handler) {
	proc.Serve(role, func(args []string) int {
		handler := open(args[0])
		if len(args) > 1 {
			return serveOnce(handler, args[1])
		}
		requests, replies := os.NewFile(3, "requests"), os.NewFile(4, "replies")
		keepFromChildren(requests, replies)
		for {
			var req Request
			var err error
			if req.Object, err = receive(requests, &req); err != nil {
				handler.Exit()
				return 0
			}
			reply := answer(handler, req)
			makeRoom(reply.Object)
			fmt.Fprint(os.Stderr, endOfLog)
			if send(replies, &reply, reply.Object) != nil {
				return 1
			}
		}
	})
}

func answer(handler Handler, req Request) Reply {
	if err := os.Chdir(req.Dir); err != nil {
		return Reply{Problem: err.Error()}
	}
	start, cpu := time.Now(), ownCPU()
	reply := handler.Rewrite(req)
	if reply.Usage.Wall == 0 {
		reply.Usage.Wall = time.Since(start)
	}
	reply.Usage.CPU, reply.Usage.PeakMemory = ownCPU()-cpu, peakMemory(os.Getpid())
	return reply
}
