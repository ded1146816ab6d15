package suite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/litflags"
	"github.com/hotlit/hotlit/internal/test/lit"
	"github.com/hotlit/hotlit/internal/test/litsite"
	"github.com/hotlit/hotlit/internal/test/session"
)

// An expectation is what lit's --xfail and --xfail-not say of a test.
type expectation int

const (
	asTheTestSays expectation = iota
	expectFailure
	expectPass
)

// litNamer returns a function that gives lit's name for a test, or its path if it is in no suite of lit's.
func litNamer() func(path string) string {
	namer := litsite.Namer{}
	return func(path string) string {
		if name, ok := namer.Name(proc.Abs("", path)); ok {
			return name.String()
		}
		return path
	}
}

// findExpectations applies the two lists to the tests, and returns a note for each name that is no test's.
func (o *Options) findExpectations(tests []File) (notes []string) {
	if len(o.Lit.XFail)+len(o.Lit.XFailNot) == 0 {
		return nil
	}
	namer, named := litsite.Namer{}, map[string][]string{}
	for _, test := range tests {
		names := []string{filepath.ToSlash(test.Path)}
		if name, ok := namer.Name(proc.Abs("", test.Path)); ok {
			names = append(names, name.Path, name.String())
		}
		for _, name := range names {
			named[name] = append(named[name], test.Path)
		}
	}
	o.expectations = map[string]expectation{}
	apply := func(flag string, names litflags.Names, expected expectation) {
		for _, name := range names {
			if named[name] == nil {
				notes = append(notes, fmt.Sprintf("%s: %s is no test of this run", flag, name))
			}
			for _, path := range named[name] {
				o.expectations[path] = expected
			}
		}
	}
	apply("--xfail", o.Lit.XFail, expectFailure)
	apply("--xfail-not", o.Lit.XFailNot, expectPass) // it overrules, as in lit
	return slices.Compact(notes)
}

// runFile runs a script or a LIT file, and applies what is expected of it.
func (o *Options) runFile(ctx context.Context, t *session.Test) (got result.Result, err error) {
	expected := o.expectations[t.File]
	switch {
	case isScript(t.File):
		got, err = o.Scripts.Run(ctx, t)
	case expected == expectPass:
		got, err = lit.RunWithoutXFail(ctx, t)
	default:
		got, err = lit.Run(ctx, t)
	}
	switch {
	case expected == expectFailure && got == result.Pass:
		return result.XPass, errors.New(t.File + ": --xfail or LIT_XFAIL expects this test to fail, and it passed")
	case expected == expectFailure && got == result.Fail && session.IsFailure(err):
		return result.XFail, nil
	}
	return got, err
}
