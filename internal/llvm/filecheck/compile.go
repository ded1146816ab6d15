package filecheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A step is an ordered directive and the CHECK-DAGs and CHECK-NOTs before it.
type step struct {
	before []*directive
	main   *directive // nil for the end of the input
}

// Compile parses a check file.
func Compile(src Source, opts Options) (*Checks, error) {
	c := &compiler{Checks: &Checks{src: src, opts: opts}, symbols: newSymbols()}
	prefixes, comments := opts.Prefixes, opts.CommentPrefixes
	if len(prefixes) == 0 {
		prefixes = []string{"CHECK"}
	}
	if len(comments) == 0 {
		comments = defaultCommentPrefixes
	}
	if err := validatePrefixes(slices.Concat(prefixes, comments)); err != nil {
		return nil, fmt.Errorf("%s: %w", src.Name, err)
	}
	if err := c.commandLine(); err != nil {
		return nil, fmt.Errorf("%s: %w", src.Name, err)
	}
	unused := slices.Clone(prefixes)
	for d, err := range scan(string(canonical(trimBOM(src.Text), opts.StrictWhitespace)), prefixes, comments) {
		if err == nil {
			err = c.add(d)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", place(src.Name, c.lineOf(d)), d.name, err)
		}
		unused = slices.DeleteFunc(unused, func(p string) bool { return p == d.prefix })
	}
	onlyImplicit := len(c.implicit) > 0 && len(opts.Prefixes) == 0
	noneUsed := len(unused) == len(prefixes)
	someWronglyUnused := len(unused) > 0 && !opts.AllowUnusedPrefixes
	if !onlyImplicit && (noneUsed || someWronglyUnused) {
		return nil, fmt.Errorf("%s: no check strings found with prefix '%s:'", src.Name, strings.Join(unused, ":', '"))
	}
	if len(c.pending) > 0 {
		c.steps = append(c.steps, step{before: c.pending})
	}
	return c.Checks, nil
}

func validatePrefixes(all []string) error {
	for i, p := range all {
		if c := (cursor{p}); p == "" || c.take(isPrefixByte) != p {
			return fmt.Errorf("the prefix %q must consist of letters, digits, hyphens and underscores", p)
		}
		if slices.Contains(all[:i], p) {
			return fmt.Errorf("the prefix %q occurs twice among the check and comment prefixes", p)
		}
	}
	return nil
}

type compiler struct {
	*Checks
	symbols  *symbols
	implicit []*directive
	pending  []*directive // for the next step
}

func (c *compiler) commandLine() error {
	c.initial = variables{map[string]string{}, numbers{}}
	for _, def := range c.opts.Defines {
		if err := c.symbols.define(def, c.initial); err != nil {
			return fmt.Errorf("-D%s: %w", def, err)
		}
	}
	for _, text := range c.opts.ImplicitCheckNot {
		d := &directive{name: "--implicit-check-not", kind: kindNot, text: text}
		if err := c.parsePattern(d); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		c.implicit = append(c.implicit, d)
	}
	c.implicit = slices.Clip(c.implicit) // every step appends to it
	c.pending = c.implicit
	return nil
}

func (c *compiler) keepsEdgeBlanks() bool { return c.opts.StrictWhitespace && c.opts.MatchFullLines }

func (c *compiler) add(d *directive) error {
	if !c.keepsEdgeBlanks() {
		d.text = strings.TrimLeft(d.text, blanks)
	}
	if err := c.parsePattern(d); err != nil {
		return err
	}
	switch {
	case d.kind == kindNot || d.kind == kindDAG:
		c.pending = append(c.pending, d)
		return nil
	case d.kind == kindLabel && (d.pattern.substitutes() || len(d.pattern.stringDefs) > 0):
		return errors.New("a label cannot define or use a variable")
	case d.anchored() && len(c.steps) == 0:
		return fmt.Errorf("there is no earlier '%s:' line for it to follow", d.prefix)
	}
	c.steps = append(c.steps, step{c.pending, d})
	c.pending = c.implicit
	return nil
}
