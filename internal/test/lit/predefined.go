package lit

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// llvmTools are comgr's substitutions that each stand for LLVM's tool of that name.
var llvmTools = strings.Fields(`clang llc opt llvm-as llvm-dis llvm-mc llvm-objcopy llvm-objdump llvm-readelf llvm-readobj
	ld.lld yaml2obj amd-llvm-spirv`)

// testPrograms are comgr's substitutions that each stand for its test program of that name.
var testPrograms = strings.Fields("transpile_cli hotswap_transpile_cli raise_cli")

// substitutions lists them in the order in which lit applies them: the suite's, comgr's, then lit's own.
func substitutions(t *session.Test, llvm string) (list []substitution) {
	// A longer name goes first, so that %tool-x is not taken for %tool.
	longerFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(t.Config.Substitutions), longerFirst) {
		list = append(list, substitution{name: name, value: t.Config.Substitutions[name]})
	}
	return slices.Concat(list, comgrSubstitutions(t, llvm), litSubstitutions(proc.Abs("", t.File), tempName(t)))
}

// comgrSubstitutions holds those of every known revision of comgr's lit.cfg.py.
func comgrSubstitutions(t *session.Test, llvm string) (list []substitution) {
	add := func(name, value string) {
		list = append(list, substitution{name: "%" + name, value: value, joined: otherName})
	}
	tool := func(name string) string { return shell.Literal(filepath.Join(llvm, name)) }
	for _, name := range llvmTools {
		add(name, tool(name))
	}
	add("ld_lld", tool("ld.lld"))
	add("llvm_mc", tool("llvm-mc")+" -triple=amdgcn-amd-amdhsa -filetype=obj")
	add("FileCheck", shell.Literal(t.Shim("FileCheck")))
	// These are found in PATH, which starts with a build tree's test programs.
	for _, name := range testPrograms {
		add(name, name)
	}
	add("not", "not")
	add("python", "python3")
	return list
}

func litSubstitutions(source, temp string) (list []substitution) {
	add := func(name, path string, letters joined) {
		list = append(list, substitution{name: name, value: shell.Literal(path), joined: letters})
	}
	const separator = string(os.PathSeparator)
	add("%{pathsep}", string(os.PathListSeparator), lettersFollow)
	add("%basename_t", filepath.Base(source), lettersFollow)
	add("%{s:basename}", filepath.Base(source), lettersFollow)
	add("%{t:stem}", filepath.Base(source), lettersFollow)
	add("%{fs-src-root}", filepath.VolumeName(source)+separator, lettersFollow)
	add("%{fs-tmp-root}", filepath.VolumeName(temp)+separator, lettersFollow)
	add("%{fs-sep}", separator, lettersFollow)
	add("%/et", temp, lettersFollow)
	for _, p := range []struct {
		name, value string
		joined      joined
	}{
		{"s", source, unknownName},
		{"S", filepath.Dir(source), unknownName},
		{"p", filepath.Dir(source), unknownName},
		{"t", temp, tempOrUnknown},
		{"T", filepath.Dir(temp), unknownName},
	} {
		path := filepath.ToSlash(p.value)
		add("%"+p.name, path, p.joined)
		add("%/"+p.name, path, lettersFollow)
		add("%:"+p.name, strings.TrimPrefix(path, "/"), lettersFollow)
		list = append(list,
			substitution{name: "%{" + p.name + ":real}", lookUp: func() string { return shell.Literal(realPath(p.value)) }},
			substitution{name: "%{/" + p.name + ":real}", lookUp: func() string { return shell.Literal(filepath.ToSlash(realPath(p.value))) }})
		add("%{/"+p.name+":regex_replacement}", forSed.Replace(path), lettersFollow)
	}
	return list
}

// forSed escapes a path for the replacement in sed's s@from@to@.
var forSed = strings.NewReplacer("@", `\@`, "&", `\&`)

// realPath follows the links in a path, if it exists.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
