package builtin_test

import (
	"bytes"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

const (
	b0 = hotswap.GFX1250 + ":gfx1250-b0-specific+"
	a0 = hotswap.GFX1250 + ":gfx1250-b0-specific-"
)

var long = flag.Bool("long", false, "try every generated kernel, and ten times the random cases")

// sample returns the first n of some costly cases, or with -long all.
func sample[T any](n int, cases []T) []T {
	if *long {
		return cases
	}
	return cases[:n]
}

// effort returns a number of random cases, which -long makes ten times as large.
func effort(n int) int {
	if *long {
		return 10 * n
	}
	return n
}

// assemble takes lines that end in a newline or a semicolon.
func assemble(t testing.TB, source string) []byte {
	t.Helper()
	return testkit.Compile(t, "k.s", strings.ReplaceAll(source, ";", "\n")+"\n")
}

// assembleKernels makes a kernel of each source. Running the assembler is most of what a small case costs.
func assembleKernels(t testing.TB, sources []string) []byte {
	t.Helper()
	var text strings.Builder
	for i, source := range sources {
		fmt.Fprintf(&text, ".kernel k%02d; %s;", i, source)
	}
	return assemble(t, text.String())
}

func request(object []byte, flags hotswap.Flags) hotswap.Request {
	return hotswap.Request{
		Object: object, Source: b0, Target: a0, Env: []string{},
		Options: &hotswap.Options{Size: hotswap.OptionsSize, Flags: flags},
	}
}

func answer(t testing.TB, req hotswap.Request) hotswap.Result {
	t.Helper()
	return answerOf(t, builtin.New(), req)
}

func answerOf(t testing.TB, rewriter hotswap.Rewriter, req hotswap.Request) hotswap.Result {
	t.Helper()
	result, err := rewriter.Rewrite(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// rewrite expects a success that the verifier proves and a second rewrite leaves alone.
func rewrite(t testing.TB, req hotswap.Request) *codeobj.File {
	t.Helper()
	input := bytes.Clone(req.Object)
	result := answer(t, req)
	if result.Status != hotswap.Success {
		t.Fatalf("status %v: %s", result.Status, result.Reason)
	}
	if !bytes.Equal(input, req.Object) {
		t.Fatal("the input was changed")
	}
	report, err := verify.Objects(t.Context(), input, result.Object, verify.Options{Source: req.Source, Target: req.Target, Flags: req.Flags()})
	if err != nil {
		t.Fatal(err)
	}
	if report.Count(verify.Wrong)+report.Count(verify.Unproven) > 0 {
		// go test -artifacts keeps the two.
		testkit.Write(t, t.ArtifactDir(), "in.co", string(input))
		testkit.Write(t, t.ArtifactDir(), "out.co", string(result.Object))
		t.Fatalf("the verifier does not accept the rewrite:\n%v", report)
	}
	req.Object = result.Object
	if again := answer(t, req); !bytes.Equal(again.Object, result.Object) {
		t.Fatalf("a second rewrite gives %v and other bytes: %s", again.Status, again.Reason)
	}
	return parse(t, result.Object)
}

func parse(t testing.TB, object []byte) *codeobj.File {
	t.Helper()
	file, err := codeobj.Parse(object)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func codeAt(t testing.TB, file *codeobj.File, addr isa.Addr) []byte {
	t.Helper()
	for _, s := range file.Sections {
		if s.Executable() && s.Holds(addr, 4) {
			return s.Data[addr-s.Addr:]
		}
	}
	t.Fatalf("no code at %v", addr)
	return nil
}

// trace returns what runs from addr to s_endpgm or a return if no conditional branch is taken,
// without the jumps. It also counts the far ones.
func trace(t testing.TB, file *codeobj.File, addr isa.Addr) (insts []isa.Inst, farJumps int) {
	t.Helper()
	for range 1 << 20 {
		code := codeAt(t, file, addr)
		in, _ := isa.Decode(code, addr)
		if seq, ok := isa.MatchPCRel(code, addr); ok && seq.Flow == isa.IndirectJump {
			addr, farJumps = seq.Value, farJumps+1
			continue
		}
		if to, relayed := followRelay(t, file, in); relayed {
			addr, farJumps = to, farJumps+1
			continue
		}
		switch in.Flow() {
		case isa.Stop:
			return insts, farJumps
		case isa.IndirectJump:
			return append(insts, in), farJumps
		case isa.Branch:
			addr, _ = in.Target()
		default:
			insts, addr = append(insts, in), in.End()
		}
	}
	t.Fatal("the code does not end")
	return nil, 0
}

// followRelay returns where a call comes out that leads to a shared gateway.
func followRelay(t testing.TB, file *codeobj.File, call isa.Inst) (isa.Addr, bool) {
	t.Helper()
	if call.Op != isa.S_CALL_I64 {
		return 0, false
	}
	in := call
	for in == call || in.Op == isa.S_BRANCH {
		addr, _ := in.Target()
		in, _ = isa.Decode(codeAt(t, file, addr), addr)
	}
	return call.End() + isa.Addr(in.Operand(isa.Src1, 0).Value), in.Op == isa.S_ADD_NC_U64
}

// expectRun rewrites a source, and looks for want in what runs.
func expectRun(t *testing.T, source, want string) (farJumps int) {
	t.Helper()
	out := rewrite(t, request(assemble(t, source), 0))
	return expectTrace(t, out, out.Kernels[0].Entry, want)
}

type runCase struct{ name, source, want string }

// expectRuns is expectRun for many cases, as kernels of one object.
func expectRuns(t *testing.T, cases []runCase) {
	t.Helper()
	var sources []string
	for _, c := range cases {
		sources = append(sources, c.source)
	}
	out := rewrite(t, request(assembleKernels(t, sources), 0))
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) { expectTrace(t, out, out.Kernels[i].Entry, c.want) })
	}
}

func expectTrace(t *testing.T, file *codeobj.File, entry isa.Addr, want string) (farJumps int) {
	t.Helper()
	insts, farJumps := trace(t, file, entry)
	if got := listing(insts) + "; end"; !strings.Contains(got, want) {
		t.Errorf("what runs is:\n%.3000s\nand lacks:\n%s", got, want)
	}
	return farJumps
}

func listing(insts []isa.Inst) string {
	lines := make([]string, len(insts))
	for i, in := range insts {
		lines[i] = in.String()
	}
	return strings.Join(lines, "; ")
}
