package proc

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// BecomeBatch tells the scheduler that this process and its later children are a batch job, as chrt --batch does.
// They keep their share of the processors, but one that wakes does not push another aside. Go's
// runtime wakes thousands of times a second, and would interrupt the rewriter each time.
//
// It only saves time, so a failure is ignored. A policy that the user has chosen is kept.
func BecomeBatch() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attr.Nice}, 0)
		}
	}
}
