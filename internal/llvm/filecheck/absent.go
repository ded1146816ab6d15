package filecheck

import (
	"context"
)

// A Negative is a CHECK-NOT directive.
type Negative struct {
	File               string
	Line               int
	Directive, Pattern string
}

// NeverMatching returns the CHECK-NOT directives whose pattern is found nowhere
// in a text. Given the text from before a change, they are those that would pass
// had the change not been made. A pattern that uses a variable is left out, since
// its value belongs to one run, and so is --implicit-check-not.
func (c *Checks) NeverMatching(ctx context.Context, in Input) ([]Negative, error) {
	r := c.newRun(ctx, in)
	var never []Negative
	for _, s := range c.steps {
		for _, d := range s.before {
			isWrittenNot := d.kind == kindNot && d.line != 0
			if !isWrittenNot || d.pattern.substitutes() {
				continue
			}
			_, found, err := r.find(d, textRange{End: len(r.text)})
			if err != nil {
				return nil, err
			}
			if !found {
				never = append(never, Negative{c.src.Name, c.lineOf(d), d.name, d.text})
			}
		}
	}
	return never, nil
}
