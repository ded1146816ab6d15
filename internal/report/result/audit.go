package result

import (
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// Audit holds what is true of an audit as a whole.
type Audit struct {
	// Request is what the rewriter was asked, as a driver's arguments.
	Request []string `json:"request"`
	// Flags are those that say what was asked and how it was judged.
	Flags []string `json:"flags,omitempty"`
	// PassedOver counts, by kind, what was found and not tried.
	PassedOver map[string]int `json:"passed_over,omitempty"`
	Baseline   Baseline       `json:"baseline,omitzero"`
}

// OtherFile is the kind in PassedOver of a file that holds no device code.
const OtherFile = "other file"

// Baseline identifies the stored report that an audit was compared with.
type Baseline struct {
	File     string `json:"file"`
	Hash     string `json:"sha256"`
	Rewriter string `json:"rewriter"`
	// Absent counts its objects that this audit did not find.
	Absent int `json:"absent"`
}

// An Object holds what an audit learnt about one code object.
type Object struct {
	SHA256 string `json:"sha256,omitempty"`
	Size   int64  `json:"size"`
	// Copies counts the other places where the same bytes were found.
	Copies int `json:"copies,omitempty"`
	// Sites counts the places that need each patch.
	Sites map[string]int `json:"sites,omitempty"`
	Trial
	// Samples has the first change to each kind of instruction, so that a
	// later audit, which has only this report, can show how its output differs.
	Samples  []verify.Change `json:"samples,omitempty"`
	Against  *Comparison     `json:"against,omitempty"`
	Baseline *Comparison     `json:"baseline,omitempty"`
}

// A Comparison is another rewriter's trial of the same object.
type Comparison struct {
	Trial
	// Difference has the first sites at which the two outputs differ, and Differences is the same as text.
	Difference  Difference `json:"difference,omitzero"`
	Differences string     `json:"differences,omitempty"`
}

// A Trial is what one rewriter made of one object.
type Trial struct {
	Outcome Outcome `json:"outcome"`
	// Causes are the verifier's rules behind Wrong and Unproven, and for
	// another failure its reason without addresses and names.
	Causes []string `json:"causes,omitempty"`
	// Found has the same in full, with the number of sites. Reports of the first release lack it.
	Found        []CauseCount  `json:"found,omitempty"`
	OutputSHA256 string        `json:"output_sha256,omitempty"`
	CPU          time.Duration `json:"cpu_ns"`
	CPUStats     *Stats        `json:"cpu_stats,omitempty"`
	PeakMemory   int64         `json:"peak_memory_bytes"`
}

// An Outcome is the kind of a Trial's end.
type Outcome string

// The outcomes.
const (
	Patched    Outcome = "patched"
	Unchanged  Outcome = "unchanged"
	Unproven   Outcome = "unproven"
	Refused    Outcome = "refused"
	Wrong      Outcome = "wrong"
	Crashed    Outcome = "crashed"
	TimedOut   Outcome = "timed out"
	Varied     Outcome = "flaky"
	Unanswered Outcome = "unanswered" // the call broke the API's contract, or could not be made
	Unreadable Outcome = "unreadable"
)

// Outcomes lists every outcome, in the order of a summary.
var Outcomes = []Outcome{Patched, Unchanged, Unproven, Refused, Wrong, Crashed, TimedOut, Varied, Unanswered, Unreadable}
