package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A line that fails in bash leaves only an exit status. FileCheck's shim adds which
// check failed, so that a known failure of one check does not excuse another.

func mismatchFile(scratch string, line int) string {
	return filepath.Join(scratch, fmt.Sprintf(".mismatch-%d", line))
}

// leaveMismatch records the mismatch behind a shim's exit status, if there is one.
func leaveMismatch(startedAs string, err error) {
	exited, ok := errors.AsType[*Exited](err)
	link := filepath.Dir(startedAs)
	if !ok || filepath.Base(link) != session.ShimLink {
		return
	}
	if mismatch, ok := errors.AsType[*filecheck.Mismatch](exited.Cause); ok {
		scratch := filepath.Dir(link)
		data, _ := json.Marshal(mismatch)
		_ = files.Write(mismatchFile(scratch, LastLine(scratch)), data) // the exit status fails the line without it
	}
}

// ShimMismatch returns the last mismatch that a shim met in the running step, or nil.
func ShimMismatch(t *session.Test) error {
	const longest = 16 << 20
	var mismatch filecheck.Mismatch
	data, _ := files.Read(mismatchFile(t.Scratch, t.Step().Line), longest)
	if json.Unmarshal(data, &mismatch) != nil {
		return nil
	}
	if mismatch.File == proc.Abs("", t.File) {
		mismatch.File = t.File
	}
	return &mismatch
}
