package elfcheck

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Mismatch is the error for well-formed expressions that do not hold.
type Mismatch struct {
	// Want and Got have an entry for each key that failed. A value in Want
	// starts with "not " if the expression used !=.
	Want, Got map[string]string
}

func (m *Mismatch) Error() string {
	var text strings.Builder
	text.WriteString("the object differs (-want +got):")
	for _, key := range slices.Sorted(maps.Keys(m.Want)) {
		fmt.Fprintf(&text, "\n- %[1]q: %[2]q\n+ %[1]q: %[3]q", key, m.Want[key], m.Got[key])
	}
	return text.String()
}

// absent is the value of a section, symbol, kernel or note entry that is not there.
const absent = "absent"

// A fact is what an object says under one key.
type fact struct {
	got string
	// canonical spells a wanted value as got would be spelt, or says why no
	// object could have it. That keeps a misspelt value from satisfying !=.
	canonical func(want string) (string, error)
}

// Check tests expressions of the form KEY=VALUE and KEY!=VALUE. The keys are
// mach, flags, abi, target, section:NAME, symbol:NAME, note:PATH and
// kernel:NAME.FIELD; docs/elfcheck.md gives their values.
//
// If expressions do not hold, the error is a *Mismatch. Any other error means
// that an expression is malformed or has an unknown key, field or value.
//
// What is missing from the object equals "absent". It satisfies no != at all,
// so a misspelt name cannot pass.
func (o *Object) Check(exprs ...string) error {
	if len(exprs) == 0 {
		return errors.New("nothing to check: give at least one KEY=VALUE")
	}
	m := &Mismatch{Want: map[string]string{}, Got: map[string]string{}}
	for _, expr := range exprs {
		if err := o.check(expr, m); err != nil {
			return fmt.Errorf("%s: %w", expr, err)
		}
	}
	if len(m.Want) > 0 {
		return m
	}
	return nil
}

func (o *Object) check(expr string, m *Mismatch) error {
	key, want, _ := strings.Cut(expr, "=")
	key, negated := strings.CutSuffix(key, "!")
	if key == "" || want == "" || want[0] == '=' {
		return errors.New("expected KEY=VALUE or KEY!=VALUE")
	}
	f, err := o.lookUp(key)
	if err != nil {
		return err
	}
	canonical := want
	if want != absent {
		if canonical, err = f.canonical(want); err != nil {
			return err
		}
	}
	switch {
	case !negated && f.got != canonical:
		m.Want[key], m.Got[key] = canonical, f.got
	case negated && f.got == canonical:
		m.Want[key], m.Got[key] = "not "+canonical, f.got
	case negated && f.got == absent:
		return fmt.Errorf("the object has no %s to compare; if it should have none, write %s=%s", key, key, absent)
	}
	return nil
}
