package verify_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A patch is an instruction with a right replacement, which goes inline unless it says otherwise, and the bugs that are seeded into that.
// In all its code, "|" parts instructions.
type patch struct {
	before, original, right, after string
	bugs                           []bug
	// spills is how many bytes of private memory the output gets.
	spills uint64
	// detour puts the replacement after the kernel, behind a branch.
	detour bool
}

// A bug is one edit of a right replacement.
type bug struct {
	old, new string
	// cause is the rule and the kind of a wrong finding that it must give.
	cause string
}

func (p *patch) around(code string) string { return p.before + " | " + code + " | " + p.after }

// replacedBy returns the output's code.
func (p *patch) replacedBy(code string) string {
	if !p.detour {
		return p.around(code)
	}
	// The original is assembled once more, out of the way, for its size.
	site := "s_branch 92f | .fill (94f - 93f) / 4 - 1, 4, 0xbf800000 | 91:"
	return p.around(site) + " | s_endpgm | 92: | " + code + " | s_branch 91b | .subsection 1 | 93: | " + p.original + " | 94: | .subsection 0"
}

// slotSize is the room for one kernel's code.
const slotSize = 1024

// kernelsOf returns an object for each piece of code. It runs the assembler once for them all.
func kernelsOf(t testing.TB, codes []string) (objects [][]byte) {
	t.Helper()
	const sCodeEnd = "0xbf9f0000"
	var source strings.Builder
	for _, code := range codes {
		fmt.Fprintf(&source, "%s\ns_endpgm\n.balignl %d, %s\n", strings.ReplaceAll(code, " | ", "\n"), slotSize, sCodeEnd)
	}
	frame := rewrite{has: registers{vgprs: 96, sgprs: 64}}
	slots := parse(t, testkit.Compile(t, "k.s", frame.source(fmt.Sprintf(".p2align 10\n%s", &source), registers{}))).Section(".text").Data
	empty := compileOnce(t, frame.source(fmt.Sprintf(".fill %d, 4, %s", slotSize/4, sCodeEnd), registers{}))
	for slot := range slices.Chunk(slots[:len(codes)*slotSize], slotSize) {
		f := parse(t, bytes.Clone(empty))
		copy(f.Section(".text").Data, slot)
		objects = append(objects, f.Data)
	}
	return objects
}

// wrongCauses returns the rule and the kind of each cause of a wrong verdict.
func wrongCauses(report *verify.Report) (causes []string) {
	for _, rule := range report.Rules {
		for _, cause := range rule.Causes {
			if cause.Verdict == verify.Wrong {
				causes = append(causes, rule.Name+" "+cause.Kind)
			}
		}
	}
	return causes
}

// checkPatches wants every rule ok for each right replacement, and each bug wrong for its own cause.
func checkPatches(t *testing.T, patches []patch, optionsFor func(*patch) verify.Options) {
	t.Parallel()
	var codes []string
	for _, p := range patches {
		codes = append(codes, p.around(p.original), p.replacedBy(p.right))
		for _, b := range p.bugs {
			codes = append(codes, p.replacedBy(with(p.right, b.old, b.new)))
		}
	}
	objects := kernelsOf(t, codes)
	for _, p := range patches {
		in, outs := objects[0], objects[1:2+len(p.bugs)]
		objects = objects[2+len(p.bugs):]
		t.Run(mnemonicOf(p.original), func(t *testing.T) {
			for _, out := range outs {
				if f := parse(t, out); p.spills > 0 {
					const privateSegmentEnabled = 1
					setField(f, codeobj.PrivateSegmentSize, p.spills)
					setMetadata(f, ".private_segment_fixed_size", metadata.Uint(p.spills))
					setField(f, codeobj.Rsrc2, f.Kernels[0].Descriptor.Get(codeobj.Rsrc2)|privateSegmentEnabled)
				}
			}
			opts := optionsFor(&p)
			expect(t, judge(t, in, outs[0], opts), "", "")
			for i, b := range p.bugs {
				if report := judge(t, in, outs[1+i], opts); !slices.Contains(wrongCauses(report), b.cause) {
					t.Errorf("with %q for %q, got %q, want %q:\n%v", b.new, b.old, wrongCauses(report), b.cause, report)
				}
			}
		})
	}
}

func mnemonicOf(code string) string { return strings.Fields(code)[0] }
