package worker

import (
	"os"
	"time"
)

func keepFromChildren(...*os.File)        {}
func ownCPU() time.Duration               { return 0 }
func reportedPeak(*os.ProcessState) int64 { return 0 }
