package state

import (
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

// machineFaults are how the system and its programs say that the machine ran
// short. They reach us as the text that a child printed, so text is what is searched.
var machineFaults = []string{
	"no space left on device", "disk quota exceeded", "file too large", "read-only file system", "input/output error",
	"cannot allocate memory", "out of memory", "bad_alloc", "too many open files", "resource temporarily unavailable",
	"sigkill", "sigxfsz", // from the kernel, for want of memory or over a limit
}

// MachineFault returns the sign in an entry that its result may be the machine's doing, or "".
// A test that passed is searched too, since the fault may have satisfied a "not".
func MachineFault(e *result.Entry) string {
	text := strings.ToLower(e.Message + "\n" + e.Log)
	for _, fault := range machineFaults {
		if strings.Contains(text, fault) {
			return fault
		}
	}
	return ""
}
