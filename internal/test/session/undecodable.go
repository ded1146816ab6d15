package session

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// llvmRejects remembers, for an LLVM and an instruction's shape, whether the one cannot decode the other.
// It is no field of a Session, since sessions are copied.
var llvmRejects sync.Map

// undecodable returns a note if the session's LLVM cannot decode an instruction
// of an object. comgr finds its sites with LLVM's disassembler, so the fault is
// then in the LLVM that it was built on, and in no patch.
func (s *Session) undecodable(object []byte, addr uint64) string {
	in, found := instructionAt(object, isa.Addr(addr))
	if !found {
		return ""
	}
	question := [2]any{s.LLVM, in.Shape()}
	rejects, asked := llvmRejects.Load(question)
	if !asked {
		rejects = s.disassemblerRejects(in)
		llvmRejects.Store(question, rejects)
	}
	if !rejects.(bool) {
		return ""
	}
	var words []string
	for _, word := range in.Words[:in.Size/4] {
		words = append(words, fmt.Sprintf("0x%08x", word))
	}
	version, _ := s.LLVM.Version()
	return fmt.Sprintf("your LLVM (%s) cannot decode this encoding, so a rewriter that is built on it does not see the instruction: .long %s",
		version, strings.Join(words, ", "))
}

func instructionAt(object []byte, addr isa.Addr) (in isa.Inst, found bool) {
	file, err := codeobj.Parse(object)
	if err != nil {
		return in, false
	}
	for _, s := range file.Sections {
		if offset := uint64(addr - s.Addr); s.Executable() && offset < uint64(len(s.Data)) {
			in, err = isa.Decode(s.Data[offset:], addr)
			return in, err == nil
		}
	}
	return in, false
}

// disassemblerRejects is false if there is no LLVM to ask. An audit needs none.
func (s *Session) disassemblerRejects(in isa.Inst) bool {
	tool, err := s.LLVM.Tool("llvm-mc")
	if err != nil {
		return false
	}
	// The error that wants this note may be read after its test's time is up.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var stderr proc.Capture
	cmd := exec.Command(tool, "--disassemble", "--triple=amdgcn-amd-amdhsa", "--mcpu=gfx1250")
	cmd.Stdin, cmd.Stderr = strings.NewReader(fmt.Sprintf("% #x", in.Append(nil))), &stderr
	_ = proc.Run(ctx, cmd) // Its message is the answer, whatever its status.
	return strings.Contains(stderr.String(), "invalid instruction encoding")
}
