package hazard

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A function is some instructions, and all their hazards.
type function struct {
	insts   []isa.Inst
	hazards []Finding
}

func (f *function) String() string {
	var text strings.Builder
	for _, in := range f.insts {
		text.WriteString("\t" + in.Addr.String() + "\t" + in.String() + "\n")
	}
	return text.String()
}

// pipe runs an LLVM tool from standard input to standard output.
func pipe(t *testing.T, input []byte, tool string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testkit.Tool(t, tool), append(args, "-o", "-", "-")...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, &stderr)
	}
	return output
}

// functionsOf returns the functions of an object, by name.
func functionsOf(t *testing.T, object []byte) map[string]*function {
	t.Helper()
	m, err := image.Load(object)
	if err != nil {
		t.Fatal(err)
	}
	m.ExploreInput()
	functions := map[string]*function{}
	for in := range m.Reachable() {
		name := m.Name(in.Addr)
		if functions[name] == nil {
			functions[name] = &function{}
		}
		functions[name].insts = append(functions[name].insts, *in)
	}
	w := newWalk(m, nil, newPath(m.CodeSize()))
	for id := range image.BlockID(len(m.Blocks())) {
		if w.part(id) != id {
			continue
		}
		w.scan(id, everyHazard, func(found Finding) {
			f := functions[m.Name(found.Second)]
			f.hazards = append(f.hazards, found)
		})
	}
	return functions
}
