package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/errata"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/host/textfile"
)

// Errata says what A0 cannot run, and so what a rewrite may and must change.
// It is a built-in profile or an errata file; docs/errata.md describes both. The zero value is comgr's profile.
type Errata struct {
	name    string
	profile *errata.Profile
}

// An Erratum describes one kind of instruction that must not stay as it is.
type Erratum struct {
	Name string
	// Why says what goes wrong if it stays.
	Why string
	// Mnemonics has the opcodes that it is about, as llvm-objdump names them. It is empty if that may be any.
	Mnemonics []string
}

// LoadErrata returns the built-in profile comgr, rocjitsu or none. It takes any other name for that of an errata file.
func LoadErrata(name string) (Errata, error) {
	const maxSize = 1 << 20
	if profile := errata.Named(name); profile != nil {
		return Errata{name, profile}, nil
	}
	text, err := textfile.Read(name, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		profiles := errata.Names()
		return Errata{}, fmt.Errorf("errata %q is neither a file nor a profile (%s)%s", name, strings.Join(profiles, ", "), suggest.Hint(name, profiles))
	}
	if err != nil {
		return Errata{}, err
	}
	return ParseErrata(name, string(text))
}

// ParseErrata reads the text of an errata file. An error has the name and a line number.
func ParseErrata(name, text string) (Errata, error) {
	profile, err := errata.Parse(name, text)
	if err != nil {
		return Errata{}, err
	}
	return Errata{name, profile}, nil
}

func (e Errata) resolved() *errata.Profile { return cmp.Or(e.profile, errata.Comgr) }

// Name returns the name by which the errata were loaded or parsed.
func (e Errata) Name() string { return cmp.Or(e.name, errata.Comgr.Base) }

// Base returns the built-in profile that the errata are, or start from.
func (e Errata) Base() string { return e.resolved().Base }

// Text returns an errata file that needs no other, for ParseErrata. Comments and layout do not affect it.
func (e Errata) Text() string { return e.resolved().Text }

// List returns the errata that a rewrite from B0 to A0 has to avoid.
func (e Errata) List() []Erratum {
	var list []Erratum
	for _, erratum := range e.resolved().Errata {
		public := Erratum{Name: erratum.Name, Why: erratum.Why}
		for _, op := range erratum.Ops {
			public.Mnemonics = append(public.Mnemonics, op.String())
		}
		list = append(list, public)
	}
	return list
}

// Match returns the name of the first erratum that is about the instruction at the start of code, or "".
// It looks at no other instruction, so it matches a load whose mask has been cleared too; Sites does not.
func (e Errata) Match(code []byte) string {
	in, err := isa.Decode(code, 0)
	if errors.Is(err, isa.ErrTruncated) {
		return ""
	}
	if erratum := e.resolved().Match(&in); erratum != nil {
		return erratum.Name
	}
	return ""
}
