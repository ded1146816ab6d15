package toolchain

import (
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A grammar lists the arguments of a tool whose effect on files is known. Any
// other argument, a response file among them, means that the tool is just run.
type grammar struct {
	switches string // whole arguments, without their dashes
	joined   string // prefixes of arguments that carry their own value
	separate string // flags whose value is the next argument, or follows "="
	// anySwitch is for tools that no flag can make read or write another file.
	anySwitch bool
	input     language
}

func grammarOf(tool string) (grammar, bool) {
	switch tool {
	case "clang":
		return grammar{
			switches: "c S w nostdlib nogpulib nogpuinc offload-device-only cuda-device-only no-gpu-bundle-output emit-llvm shared fPIC ffast-math Wall Werror mwavefrontsize64 mno-wavefrontsize64",
			joined:   "O D U I mcpu= offload-arch= std= cl-std= mcode-object-version= cuid= Wno-",
			separate: "target x o I D U",
		}, true
	case "llvm-mc":
		return grammar{switches: "show-encoding", joined: "I", separate: "triple mcpu mattr filetype defsym o I", input: assembly}, true
	case "ld.lld":
		return grammar{switches: "shared no-undefined", joined: "threads=", separate: "o", input: object}, true
	case "llvm-objdump":
		return grammar{
			switches: "d D r R s t T h z p f dr disassemble disassemble-all disassemble-zeroes section-headers syms reloc full-contents no-show-raw-insn no-leading-addr symbolize-operands",
			separate: "mcpu mattr triple j section disassemble-symbols start-address stop-address", input: object,
		}, true
	case "llvm-readelf", "llvm-readobj":
		return grammar{anySwitch: true, separate: "x p hex-dump string-dump", input: object}, true
	case "yaml2obj":
		return grammar{joined: "D", separate: "o docnum D", input: opaque}, true
	}
	return grammar{}, false
}

func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// A plan is everything that a step reads and writes.
type plan struct {
	sources  []source
	includes []string // -I directories
	output   string   // absolute; empty for standard output
	stdin    bool
	clang    bool
}

type source struct {
	path string // "-" is standard input
	lang language
}

func planStep(tool string, s Step) (plan, bool) {
	g, ok := grammarOf(tool)
	if !ok {
		return plan{}, false
	}
	p := plan{clang: tool == "clang"}
	given := map[string]string{}
	for args := s.Args; len(args) > 0; args = args[1:] {
		arg := args[0]
		if strings.HasPrefix(arg, "@") {
			return plan{}, false
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			lang := g.input
			if p.clang {
				lang = clangLanguage(arg, given["x"])
			}
			p.sources, p.stdin = append(p.sources, source{arg, lang}), p.stdin || arg == "-"
			continue
		}
		flag := strings.TrimPrefix(arg[1:], "-")
		name, value, hasValue := strings.Cut(flag, "=")
		switch {
		case listed(g.separate, name) && !hasValue && len(args) > 1 && !strings.HasPrefix(args[1], "@"):
			value, args = args[1], args[1:]
		case listed(g.separate, name) && hasValue && len(name) > 1:
		case listed(g.switches, flag) || g.anySwitch:
		case slices.ContainsFunc(strings.Fields(g.joined), func(prefix string) bool { return strings.HasPrefix(flag, prefix) }):
			if dir, ok := strings.CutPrefix(flag, "I"); ok {
				name, value = "I", dir
			}
		default:
			return plan{}, false
		}
		if given[name] = value; name == "I" {
			p.includes = append(p.includes, value)
		}
		// A macro could spell anything; a plain value cannot.
		if name != "" && name[0] == 'D' && strings.ContainsAny(arg+value, `"#\(`) || strings.Contains(arg, "=native") {
			return plan{}, false
		}
	}
	if out := given["o"]; out != "" && out != "-" {
		p.output = proc.Resolve(s.Dir, out)
		if info, err := os.Lstat(p.output); err == nil && !info.Mode().IsRegular() {
			return plan{}, false
		}
	} else if out == "" && (p.clang || tool == "ld.lld") {
		return plan{}, false // it picks a name itself
	}
	return p, len(p.sources) > 0 && (!p.clang || selfContained(p, given))
}

// selfContained reports whether clang builds for a GPU alone, with no
// library, system header or host compiler.
func selfContained(p plan, given map[string]string) bool {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { _, ok := given[flag]; return ok })
	}
	if len(p.sources) != 1 {
		return false
	}
	if has("offload-arch") {
		return has("offload-device-only", "cuda-device-only") && has("no-gpu-bundle-output") && has("nogpulib") && has("nogpuinc")
	}
	return strings.HasPrefix(given["target"], "amdg") && has("nostdlib", "c", "S") && (p.sources[0].lang == assembly || has("nogpulib"))
}

func clangLanguage(file, x string) language {
	if x == "" {
		x = file[strings.LastIndexByte(file, '.')+1:]
	}
	switch x {
	case "s", "assembler":
		return assembly
	case "hip", "cl", "c", "cpp", "c++", "ll", "ir":
		return cFamily
	}
	return unknown
}

// ReadsOnly reports whether a tool's arguments are known to make it read that one file and write none.
func ReadsOnly(tool string, args []string, file string) bool {
	p, ok := planStep(tool, Step{Args: args})
	return ok && p.output == "" && len(p.sources) == 1 && p.sources[0].path == file
}
