package result

import (
	"fmt"
	"strings"
)

// A Site is one place in a code object, in two versions: before and after a
// rewrite, or as each of two rewriters left it.
type Site struct {
	Kernel  string `json:"kernel,omitempty"`
	Address uint64 `json:"address,omitempty"`
	// Field is set, and each side is one value, if the place is in a header, a descriptor or metadata.
	Field string `json:"field,omitempty"`
	// Original is the input's instruction, if the sides are two rewriters' outputs.
	Original string `json:"original,omitempty"`
	Before   []Line `json:"before,omitempty"`
	After    []Line `json:"after,omitempty"`
}

// A Line is an instruction. Without an address it is a value, or stands for instructions that are left out.
type Line struct {
	Address uint64 `json:"address,omitempty"`
	Text    string `json:"text"`
	// Marked is set for an instruction that a finding names, or at which two rewriters first differ.
	Marked bool `json:"marked,omitempty"`
}

func (l Line) String() string {
	if l.Address == 0 {
		return l.Text
	}
	return fmt.Sprintf("%#x  %s", l.Address, l.Text)
}

// Mnemonic returns the first word of the text.
func (l Line) Mnemonic() string {
	mnemonic, _, _ := strings.Cut(l.Text, " ")
	return mnemonic
}

// A Finding is the first place at which the verifier found a cause in one rewrite.
type Finding struct {
	Kernel      string `json:"kernel,omitempty"`
	Address     uint64 `json:"address,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	Reason      string `json:"reason"`
	// Notes say how the verdict was reached, and what else may be behind it.
	Notes []string `json:"notes,omitempty"`
	// InputSize is that of the object in bytes. The smallest makes the best example.
	InputSize int `json:"input_size,omitempty"`
	// Site is the change that the finding is about. It is nil if the rewrite changed nothing there.
	Site *Site `json:"site,omitempty"`
}

// A Difference says how two outputs for one input differ.
type Difference struct {
	// Sites are the first that differ, with the other rewriter's version as Before. More counts the rest.
	Sites []Site `json:"sites,omitempty"`
	More  int    `json:"more,omitempty"`
	// Remark says why there are no sites.
	Remark string `json:"remark,omitempty"`
}

// Compared is what another rewriter made of the inputs that a test gave to the one under test.
type Compared struct {
	// Rewrites counts the distinct requests, and Differing those with another answer.
	Rewrites  int `json:"rewrites"`
	Differing int `json:"differing,omitempty"`
	// First has the first few of those.
	First []ChangedRewrite `json:"first,omitempty"`
}

// A ChangedRewrite is a request that two rewriters answered differently.
type ChangedRewrite struct {
	Line int `json:"line,omitempty"`
	// There and Here are how it ended with the other rewriter and with the one under test, in words.
	There string `json:"there"`
	Here  string `json:"here"`
	Difference
}
