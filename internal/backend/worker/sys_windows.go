package worker

import (
	"os"
	"time"
)

func keepFromChildren(...*os.File)        {}
func ownUsage() (time.Duration, int64)    { return 0, 0 }
func reportedPeak(*os.ProcessState) int64 { return 0 }

func readWithoutWaiting(uintptr, []byte) (int, bool) { return 0, true }
