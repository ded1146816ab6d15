package lit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
)

const (
	// maxCommand bounds a RUN line, which definitions can double again and again.
	maxCommand = 16 << 20
	// percent stands for %% while substitutions are made.
	percent = "\uF8FF"
	// A character of a path that a shell would act on is moved up by hidden until the line is parsed.
	hidden      = 0xF700
	shellActive = " \t\n\"'$&();<>|`#%{}~!"
)

// hide lets a path with spaces or quotes stay one word, which under lit it does not.
func hide(path string) string {
	return mapRunes(path, func(r rune) rune {
		if strings.ContainsRune(shellActive, r) {
			return r + hidden
		}
		return r
	})
}

func reveal(text string) string {
	return mapRunes(text, func(r rune) rune {
		if r >= hidden && r < hidden+0x80 {
			return r - hidden
		}
		return r
	})
}

// mapRunes is strings.Map, but keeps bytes that are not UTF-8.
func mapRunes(text string, f func(rune) rune) string {
	var b strings.Builder
	done := 0
	for i, r := range text {
		if mapped := f(r); mapped != r {
			b.WriteString(text[done:i] + string(mapped))
			done = i + len(string(r))
		}
	}
	return b.String() + text[done:]
}

type substitution struct{ name, value string }

// llvmTools are comgr's substitutions, each a tool of that name.
var llvmTools = strings.Fields("clang llvm-dis llvm-mc llvm-objcopy llvm-objdump llvm-readelf llvm-readobj ld.lld yaml2obj amd-llvm-spirv")

// substitutions lists them in the order in which lit applies them.
func substitutions(t *session.Test, llvm, temp string) (list []substitution) {
	// A longer name goes first, so that %tool-x is not taken for %tool.
	for _, name := range slices.SortedFunc(maps.Keys(t.Config.Substitutions), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		list = append(list, substitution{name, t.Config.Substitutions[name]})
	}
	add := func(name, path string) { list = append(list, substitution{name, hide(path)}) }
	for _, tool := range llvmTools {
		add("%"+tool, filepath.Join(llvm, tool))
	}
	source := proc.Abs("", t.File)
	add("%FileCheck", t.Shim("FileCheck"))
	list = append(list, substitution{"%{pathsep}", string(os.PathListSeparator)})
	add("%basename_t", filepath.Base(source))
	add("%{s:basename}", filepath.Base(source))
	add("%{t:stem}", filepath.Base(source))
	add("%{fs-src-root}", filepath.VolumeName(source)+string(os.PathSeparator))
	add("%{fs-tmp-root}", filepath.VolumeName(temp)+string(os.PathSeparator))
	add("%{fs-sep}", string(os.PathSeparator))
	add("%/et", temp)
	for _, p := range []substitution{{"s", source}, {"S", filepath.Dir(source)}, {"p", filepath.Dir(source)}, {"t", temp}, {"T", filepath.Dir(temp)}} {
		path, resolved := filepath.ToSlash(p.value), p.value
		if target, err := filepath.EvalSymlinks(p.value); err == nil {
			resolved = target
		}
		add("%"+p.name, path)
		add("%/"+p.name, path)
		add("%:"+p.name, strings.TrimPrefix(path, "/"))
		add("%{"+p.name+":real}", resolved)
		add("%{/"+p.name+":real}", filepath.ToSlash(resolved))
		add("%{/"+p.name+":regex_replacement}", strings.NewReplacer("@", `\@`, "&", `\&`).Replace(path))
	}
	return list
}

var (
	definedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\{[_a-zA-Z][-_:0-9a-zA-Z]*\}`) })
	readFile    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\{readfile:([^}]*)\}`) })
)

// define applies a DEFINE or a REDEFINE.
func define(list []substitution, d directive) ([]substitution, error) {
	name, value, found := strings.Cut(d.text, "=")
	if name = strings.TrimSpace(name); !found || name == "" || definedName().FindString(name) != name {
		return nil, fmt.Errorf("%s wants %%{name} = value", d.keyword)
	}
	s := substitution{name, strings.TrimSpace(value)}
	switch i := slices.IndexFunc(list, func(s substitution) bool { return s.name == name }); {
	case d.keyword == "DEFINE:" && i >= 0:
		return nil, fmt.Errorf("%s is defined already; use REDEFINE", name)
	case d.keyword == "DEFINE:":
		return append([]substitution{s}, list...), nil
	case i < 0:
		return nil, fmt.Errorf("%s is not defined yet; use DEFINE", name)
	default:
		list[i] = s
		return list, nil
	}
}

func substitute(text string, list []substitution, test func(string) (bool, error)) (string, error) {
	text, _, err := conditionals(strings.ReplaceAll(text, "%%", percent), test, 0)
	if err != nil {
		return "", err
	}
	for _, s := range list {
		n := strings.Count(text, s.name)
		if len(text)+n*len(s.value) > maxCommand {
			return "", fmt.Errorf("the command is over the limit of %d MiB", maxCommand>>20)
		} else if n > 0 {
			text = strings.ReplaceAll(text, s.name, strings.ReplaceAll(s.value, "%%", percent))
		}
	}
	if strings.Contains(text, "%{") {
		for _, m := range readFile().FindAllStringSubmatch(text, -1) {
			text = strings.ReplaceAll(text, m[0], "$(cat "+m[1]+")") + " && test -e " + m[1]
		}
		if name := definedName().FindString(text); name != "" {
			return "", fmt.Errorf("unknown substitution %s", name)
		}
	}
	return strings.TrimSpace(text), nil
}

// conditionals resolves %if COND %{ ... %} %else %{ ... %}. Inside a branch it stops at the closing %}.
func conditionals(text string, test func(string) (bool, error), depth int) (done, rest string, err error) {
	for {
		start, end := strings.Index(text, "%if "), strings.Index(text, "%}")
		switch {
		case depth > maxNesting:
			return "", "", errors.New("%if is nested too deeply")
		case depth > 0 && end < 0:
			return "", "", errors.New("%} is missing from %if")
		case depth > 0 && (start < 0 || end < start):
			return done + text[:end], text[end+2:], nil
		case start < 0:
			return done + text, "", nil
		}
		condition, after, opened := strings.Cut(text[start+len("%if "):], "%{")
		if !opened {
			return "", "", errors.New("%{ is missing from %if")
		}
		holds, err := test(condition)
		if err != nil {
			return "", "", err
		}
		branches := map[bool]string{}
		if branches[true], after, err = conditionals(after, test, depth+1); err != nil {
			return "", "", err
		}
		if other, found := strings.CutPrefix(strings.TrimLeft(after, " \t"), "%else"); found {
			if other, opened = strings.CutPrefix(strings.TrimLeft(other, " \t"), "%{"); !opened {
				return "", "", errors.New("%{ is missing from %else")
			}
			if branches[false], after, err = conditionals(other, test, depth+1); err != nil {
				return "", "", err
			}
		}
		done, text = done+text[:start]+branches[holds], after
	}
}
