package filecheck

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Options holds FileCheck's command line. The zero value is its default.
type Options struct {
	CheckFile       string
	InputFile       string   // empty for standard input
	Prefixes        []string // CHECK if empty
	CommentPrefixes []string // COM and RUN if empty

	ImplicitCheckNot []string
	Defines          []string // what follows each -D: "NAME=text" or "#NAME=expression"

	MatchFullLines            bool
	StrictWhitespace          bool
	IgnoreCase                bool
	EnableVarScope            bool
	AllowEmpty                bool
	AllowUnusedPrefixes       bool
	AllowDeprecatedDAGOverlap bool

	Dump        Dump
	DumpContext int // lines shown on each side of a failure; 0 for the default

	// WholeWords is not a flag of FileCheck. With it a positive match may not
	// end inside a word or a decimal number. CHECK-NOT is unaffected.
	WholeWords bool
}

// Dump says how much of the input a Mismatch shows.
type Dump uint8

// The amounts of input that a Mismatch can show.
const (
	DumpNearby Dump = iota
	DumpNothing
	DumpAll
)

// ParseArgs reads FileCheck's command line, without the program's name.
func ParseArgs(args []string) (Options, error) {
	var p argParser
	var files []string
	for p.args = args; len(p.args) > 0; {
		switch arg := p.next(); {
		case arg == "--":
			files = append(files, p.args...)
			p.args = nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			files = append(files, arg)
		default:
			if err := p.flag(arg); err != nil {
				return Options{}, exitOneError{err}
			}
		}
	}
	if len(files) > 1 {
		return Options{}, exitOneError{fmt.Errorf("more than one check file: %q", files)}
	}
	if len(files) == 0 || files[0] == "" {
		return Options{}, errors.New("no check file was named")
	}
	p.CheckFile = files[0]
	if p.InputFile == "-" {
		p.InputFile = ""
	}
	switch asked := func(v string) bool { return slices.Contains(p.dumps, v) }; {
	case asked("always"), asked("all") && (asked("fail") || !asked("never")):
		p.Dump = DumpAll
	case asked("never") && !asked("fail"):
		p.Dump = DumpNothing
	}
	return p.Options, nil
}

type argParser struct {
	Options
	args  []string
	dumps []string // values of --dump-input and --dump-input-filter
}

func (p *argParser) next() string {
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *argParser) flag(arg string) error {
	text := strings.TrimPrefix(arg[1:], "-")
	if define, ok := strings.CutPrefix(text, "D"); ok {
		if define == "" {
			return errors.New("-D takes its definition in the same word, as in -DNAME=value")
		}
		p.Defines = append(p.Defines, define)
		return nil
	}
	name, value, hasValue := strings.Cut(text, "=")
	if on := p.switchNamed(name); on != nil {
		*on = slices.Contains([]string{"", "1", "true", "True", "TRUE"}, value)
		if !*on && !slices.Contains([]string{"0", "false", "False", "FALSE"}, value) {
			return fmt.Errorf("--%s: %q is neither true nor false", name, value)
		}
		return nil
	}
	set := p.setterNamed(name)
	if set == nil {
		return fmt.Errorf("unknown FileCheck flag %q", arg)
	}
	if !hasValue {
		if len(p.args) == 0 {
			return fmt.Errorf("--%s needs a value", name)
		}
		value = p.next()
	}
	if err := set(value); err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	return nil
}

func (p *argParser) switchNamed(name string) *bool {
	return map[string]*bool{
		"match-full-lines":             &p.MatchFullLines,
		"strict-whitespace":            &p.StrictWhitespace,
		"ignore-case":                  &p.IgnoreCase,
		"enable-var-scope":             &p.EnableVarScope,
		"allow-empty":                  &p.AllowEmpty,
		"allow-unused-prefixes":        &p.AllowUnusedPrefixes,
		"allow-deprecated-dag-overlap": &p.AllowDeprecatedDAGOverlap,
		// These change only what FileCheck prints.
		"v": new(bool), "vv": new(bool), "color": new(bool),
	}[name]
}

func (p *argParser) setterNamed(name string) func(string) error {
	one := func(list *[]string) func(string) error {
		return func(v string) error { *list = append(*list, v); return nil }
	}
	several := func(list *[]string) func(string) error {
		return func(v string) error { *list = append(*list, strings.Split(v, ",")...); return nil }
	}
	dump := func(known ...string) func(string) error {
		return func(v string) error {
			if !slices.Contains(known, v) {
				return fmt.Errorf("%q is not one of %s", v, strings.Join(known, ", "))
			}
			return one(&p.dumps)(v)
		}
	}
	return map[string]func(string) error{
		"check-prefix":       one(&p.Prefixes),
		"check-prefixes":     several(&p.Prefixes),
		"comment-prefixes":   several(&p.CommentPrefixes),
		"implicit-check-not": one(&p.ImplicitCheckNot),
		"input-file":         func(v string) error { p.InputFile = v; return nil },
		"dump-input":         dump("always", "fail", "never"),
		"dump-input-filter":  dump("all", "annotation-full", "annotation", "error"),
		"dump-input-context": func(v string) error {
			n, err := strconv.ParseUint(v, 0, 32)
			if err != nil {
				return fmt.Errorf("%q is not a number of lines", v)
			}
			p.DumpContext = max(p.DumpContext, int(min(n, 1<<30)))
			return nil
		},
	}[name]
}
