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

// A line that fails in bash leaves only an exit status. The shims add which check failed, or
// why the rewriter refused, so that a known failure of the line does not excuse another.

// The sorts of cause. Each has a file for each line, since the stages of a pipeline run at the same time.
const (
	mismatchSort = "mismatch"
	refusalSort  = "refusal"
)

func causeFile(scratch, sort string, line int) string {
	return filepath.Join(scratch, fmt.Sprintf(".%s-%d", sort, line))
}

// leaveCause records the mismatch or the refusal behind a shim's exit status, if there is one.
func leaveCause(startedAs string, err error) {
	exited, ok := errors.AsType[*Exited](err)
	link := filepath.Dir(startedAs)
	if !ok || filepath.Base(link) != session.ShimLink {
		return
	}
	scratch := filepath.Dir(link)
	leave := func(sort string, cause error) {
		data, _ := json.Marshal(cause)
		_ = files.Write(causeFile(scratch, sort, LastLine(scratch)), data) // the exit status fails the line without it
	}
	if mismatch, ok := errors.AsType[*filecheck.Mismatch](exited.Cause); ok {
		leave(mismatchSort, mismatch)
	}
	if refusal, ok := errors.AsType[*session.Refusal](exited.Cause); ok {
		leave(refusalSort, refusal)
	}
}

// ShimCauses returns the last refusal and the last mismatch that shims met in the running step, or nil.
func ShimCauses(t *session.Test) (causes error) {
	const longest = 16 << 20
	read := func(sort string, into error) bool {
		data, _ := files.Read(causeFile(t.Scratch, sort, t.Step().Line), longest)
		return json.Unmarshal(data, into) == nil
	}
	if refusal := new(session.Refusal); read(refusalSort, refusal) {
		causes = refusal
	}
	if mismatch := new(filecheck.Mismatch); read(mismatchSort, mismatch) {
		if mismatch.File == proc.Abs("", t.File) {
			mismatch.File = t.File
		}
		causes = session.Join(causes, mismatch)
	}
	return causes
}
