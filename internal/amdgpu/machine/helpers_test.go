package machine

import (
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// assemble returns the instructions of each line, in which "&" separates them.
func assemble(t testing.TB, lines []string) [][]isa.Inst {
	t.Helper()
	source := strings.ReplaceAll(strings.Join(lines, "\ns_endpgm\n"), "&", "\n")
	f, err := codeobj.Parse(testkit.Compile(t, "k.s", source))
	if err != nil {
		t.Fatal(err)
	}
	programs := make([][]isa.Inst, len(lines))
	for i, code := 0, f.Section(".text").Data; i < len(lines); {
		in, err := isa.Decode(code, 0x100)
		if err != nil {
			t.Fatal(err)
		}
		if code = code[in.Size:]; in.Op == isa.S_ENDPGM {
			i++
		} else {
			programs[i] = append(programs[i], in)
		}
	}
	return programs
}

// reset gives a machine random registers, but for EXEC and a MODE of zero.
func reset(m *Machine, exec uint32) {
	m.Reset(1, Random)
	m.SetScalar(isa.ExecLo, exec)
	m.SetHardware(isa.HwregMode, 0)
}

func fill(m *Machine, r isa.Reg, value func(lane int) uint32) {
	for lane := range NumLanes {
		m.Vector(r)[lane] = value(lane)
	}
}

func run(t testing.TB, m *Machine, code []isa.Inst) {
	t.Helper()
	steps, err := CompileAll(code, 0)
	if err != nil {
		t.Error(err)
	}
	m.Run(steps...)
}
