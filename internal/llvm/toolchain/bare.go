package toolchain

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/lazy"
)

// DefaultKernel names the kernel that is put around bare instructions.
const DefaultKernel = "kernel"

// Code returns an assembly line without its comment and outer blanks.
func Code(line string) string {
	line, _, _ = strings.Cut(line, "//")
	line, _, _ = strings.Cut(line, ";")
	if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
		return ""
	}
	return line
}

func firstWord(code string) (word, rest string) {
	if i := strings.IndexAny(code, " \t"); i >= 0 {
		return code[:i], strings.TrimSpace(code[i:])
	}
	return code, ""
}

// IsBare reports whether assembly is instructions alone, with no sections or
// kernels of its own.
func IsBare(text []byte) bool {
	if bytes.Contains(text, []byte("/*")) {
		text = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`).ReplaceAll(text, nil)
	}
	for line := range strings.Lines(string(text)) {
		switch word, _ := firstWord(Code(line)); word {
		case ".amdhsa_kernel", ".amdgcn_target", ".amdgpu_metadata", ".text", ".data", ".rodata", ".section", ".globl", ".global":
			return false
		}
	}
	return true
}

// A bareKernel is a run of bare instructions and what was said about it.
type bareKernel struct {
	name         string
	firstLine    int
	body         bytes.Buffer
	last         string // its last statement
	vgprs, sgprs int
	bank         int // the highest that s_set_vgpr_msb selects
	vcc          bool
	isFunction   bool // it is a device function, which has no descriptor
	descriptor   map[string]string
	metadata     map[string]string
}

func newKernel(name string, firstLine int) *bareKernel {
	return &bareKernel{name: name, firstLine: firstLine, vgprs: 1, sgprs: 1,
		descriptor: map[string]string{}, metadata: map[string]string{}}
}

func splitKernels(text []byte) []*bareKernel {
	kernels := []*bareKernel{newKernel(DefaultKernel, 1)}
	number, named := 0, false
	for line := range strings.Lines(string(text)) {
		number++
		k := kernels[len(kernels)-1]
		code := Code(line)
		switch word, rest := firstWord(code); {
		case word == ".kernel":
			if !named && k.last == "" {
				k.name, named = rest, true
			} else {
				kernels, named = append(kernels, newKernel(rest, number+1)), true
				continue
			}
		case word == ".function":
			function := newKernel(rest, number+1)
			function.isFunction = true
			kernels, named = append(kernels, function), true
			continue
		case word == ".metadata":
			key, value, _ := strings.Cut(rest, ":")
			k.metadata[strings.TrimSpace(key)] = strings.TrimSpace(value)
		case strings.HasPrefix(word, ".amdhsa_"):
			k.descriptor[word] = rest
		default:
			k.body.WriteString(strings.TrimRight(line, "\r\n"))
			if code != "" {
				k.last = code
				k.count(word, rest)
			}
		}
		k.body.WriteByte('\n') // also for a line taken out, so that diagnostics keep their line
	}
	return kernels
}

var register = lazy.Regexp(`\b([vs])(?:(\d+)\b|\[(?:\d+:)?(\d+)\])`)

func (k *bareKernel) count(mnemonic, operands string) {
	if mnemonic == "s_set_vgpr_msb" {
		mode, _ := strconv.ParseUint(operands, 0, 16)
		k.bank = max(k.bank, int(mode&3), int(mode>>2&3), int(mode>>4&3), int(mode>>6&3))
	}
	k.vcc = k.vcc || strings.Contains(operands, "vcc")
	for _, m := range register().FindAllStringSubmatch(operands, -1) {
		n, _ := strconv.Atoi(m[2] + m[3])
		if m[1] == "v" {
			k.vgprs = max(k.vgprs, min(256*k.bank+n+1, 1024))
		} else {
			k.sgprs = max(k.sgprs, n+1)
		}
	}
}

// recount raises the kernels' counts to what their code uses, and reports whether any grew.
func recount(kernels []*bareKernel, object []byte) (grew bool) {
	f, err := codeobj.Parse(object)
	if err != nil {
		return false
	}
	functions := map[string]codeobj.Function{}
	for _, fn := range f.Functions {
		functions[fn.Name] = fn
	}
	var accesses []isa.Access
	for _, k := range kernels {
		fn, mode := functions[k.name], isa.Mode(0)
		vgprs, sgprs := k.vgprs, k.sgprs
		for addr := fn.Addr; addr < fn.End; {
			in, err := isa.Decode(fn.Section.Data[addr-fn.Section.Addr:], addr)
			addr += isa.Addr(max(in.Size, 4))
			if err != nil {
				continue
			}
			accesses = in.AppendAccesses(accesses[:0], mode)
			for _, a := range accesses {
				switch end := int(a.Reg) + int(a.Count); {
				case a.Count > 32: // indexed by M0, so it could be any register
				case a.Reg < isa.S0:
					k.vgprs = max(k.vgprs, min(end, isa.NumVGPRs))
				case a.Reg < isa.VCCLo:
					k.sgprs = max(k.sgprs, min(end-int(isa.S0), isa.NumSGPRs))
				}
			}
			if next := in.NextMode(mode); next != isa.UnknownMode {
				mode = next
			}
		}
		grew = grew || k.vgprs > vgprs || k.sgprs > sgprs
	}
	return grew
}

// declared returns a count from the source's own directive, or else the one found.
func (k *bareKernel) declared(directive string, found int) int {
	if n, err := strconv.ParseInt(k.descriptor[directive], 0, 32); err == nil {
		return int(n)
	}
	return found
}

// Whole returns assembly that needs nothing put around it. object is what Compile made of text.
func Whole(text, object []byte) []byte {
	if !IsBare(text) {
		return text
	}
	kernels := splitKernels(text)
	recount(kernels, object)
	return wrap("", kernels)
}

// chargeFunctions adds the registers of the device functions to every kernel, since any may call them.
func chargeFunctions(kernels []*bareKernel) {
	for _, function := range kernels {
		if !function.isFunction {
			continue
		}
		for _, k := range kernels {
			k.vgprs, k.sgprs, k.vcc = max(k.vgprs, function.vgprs), max(k.sgprs, function.sgprs), k.vcc || function.vcc
		}
	}
}

// wrap gives each kernel a symbol, an end, a descriptor and metadata. Diagnostics name file, if given.
func wrap(file string, kernels []*bareKernel) []byte {
	var code, descriptors, metadata bytes.Buffer
	chargeFunctions(kernels)
	for _, k := range kernels {
		if !k.isFunction {
			fmt.Fprintf(&code, ".globl %s\n.p2align 8\n", k.name)
		}
		fmt.Fprintf(&code, ".type %[1]s,@function\n%[1]s:\n", k.name)
		if file != "" {
			fmt.Fprintf(&code, "# %d %q\n", k.firstLine, file)
		}
		code.Write(k.body.Bytes())
		if k.last != "s_endpgm" && !k.isFunction {
			code.WriteString("s_endpgm\n")
		}
		fmt.Fprintf(&code, ".size %[1]s, .-%[1]s\n", k.name)
		if k.isFunction {
			continue
		}

		vgprs, sgprs := k.declared(".amdhsa_next_free_vgpr", k.vgprs), k.declared(".amdhsa_next_free_sgpr", k.sgprs)
		fmt.Fprintf(&descriptors, ".p2align 6\n.amdhsa_kernel %s\n", k.name)
		writeFields(&descriptors, "%s %s\n", k.descriptor, map[string]string{
			".amdhsa_next_free_vgpr": strconv.Itoa(vgprs),
			".amdhsa_next_free_sgpr": strconv.Itoa(sgprs),
		})
		descriptors.WriteString(".end_amdhsa_kernel\n")

		if k.vcc {
			sgprs += 2
		}
		fmt.Fprintf(&metadata, "  - .name: '%s'\n", k.name)
		writeFields(&metadata, "    %s: %s\n", k.metadata, map[string]string{
			".symbol":                     k.name + ".kd",
			".vgpr_count":                 strconv.Itoa(vgprs),
			".sgpr_count":                 strconv.Itoa(sgprs),
			".group_segment_fixed_size":   strconv.Itoa(k.declared(".amdhsa_group_segment_fixed_size", 0)),
			".private_segment_fixed_size": strconv.Itoa(k.declared(".amdhsa_private_segment_fixed_size", 0)),
			".kernarg_segment_size":       strconv.Itoa(k.declared(".amdhsa_kernarg_size", 0)),
			".kernarg_segment_align":      "8",
			".wavefront_size":             "32",
			".max_flat_workgroup_size":    "128", // one wave per SIMD, which fits any register count
		})
	}
	return fmt.Appendf(nil, ".text\n%s.rodata\n%s.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.target: %s--gfx1250\namdhsa.kernels:\n%s.end_amdgpu_metadata\n",
		&code, &descriptors, triple, &metadata)
}

func writeFields(w *bytes.Buffer, format string, given, defaults map[string]string) {
	maps.Copy(defaults, given)
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		fmt.Fprintf(w, format, key, defaults[key])
	}
}
