package builtin

import (
	"debug/elf"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

// checkDataOnly makes sure that nothing in an object with an empty .text claims to be code.
func checkDataOnly(file *codeobj.File) error {
	for i := range file.Sections {
		if s := &file.Sections[i]; s.Executable() && s.Size > 0 {
			return fmt.Errorf("%v is executable and not empty", s)
		}
	}
	for sym := range file.AllSymbols {
		if sym.Defined() && (sym.Type() == elf.STT_FUNC || sym.Type() == elf.STT_GNU_IFUNC) {
			return fmt.Errorf("it defines the function %s", sym.Name)
		}
	}
	if len(file.Kernels) > 0 {
		return fmt.Errorf("it has the kernel descriptor %s.kd", file.Kernels[0].Name)
	}
	for _, note := range file.Notes {
		if n := len(note.Root.Get(codeobj.KernelsKey).Items()); n > 0 {
			return fmt.Errorf("its metadata lists %d kernel(s)", n)
		}
	}
	return nil
}
