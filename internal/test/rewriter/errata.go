package rewriter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
)

// Errata is verify.Errata as a flag, and as a field of a stored format. The zero value is none chosen.
type Errata struct {
	verify.Errata
	dir string // where a file's name is resolved
}

// IsZero reports whether no errata were chosen.
func (e Errata) IsZero() bool { return e.Errata == verify.Errata{} }

// profiles are the errata that hotlit has built in.
var profiles = []string{"comgr", "rocjitsu", "none"}

// Conditions returns the script conditions for all profiles, and the one that holds: that of the errata's base.
func (e Errata) Conditions() (all []string, holds string) {
	const prefix = "errata:"
	for _, name := range profiles {
		all = append(all, prefix+name)
	}
	return all, prefix + e.Base()
}

// isProfile reports whether name needs no file.
func isProfile(name string) bool { return slices.Contains(profiles, name) }

// RelativeTo makes Set look for a file in dir, and not in the working directory.
func (e *Errata) RelativeTo(dir string) { e.dir = dir }

// Set implements pflag.Value.
func (e *Errata) Set(name string) (err error) {
	if name == "" {
		return errors.New("want a profile's name or a file; is a variable unset?")
	}
	path := name
	if e.dir != "" && !isProfile(name) {
		path = proc.Abs(e.dir, name)
	}
	e.Errata, err = verify.LoadErrata(path)
	if err != nil && path != name {
		return fmt.Errorf("%w%s", err, suggest.Hint(name, profiles))
	}
	return err
}

// Type implements pflag.Value.
func (*Errata) Type() string { return "errata" }

func (e Errata) String() string {
	if e.IsZero() {
		return ""
	}
	return e.Name()
}

// File returns the file from which the errata were read, or "".
func (e Errata) File() string {
	if isProfile(e.Name()) {
		return ""
	}
	return e.Name()
}

// storedErrata need no file of the machine that stored them.
type storedErrata struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// MarshalJSON stores the errata whole.
func (e Errata) MarshalJSON() ([]byte, error) { return json.Marshal(storedErrata{e.Name(), e.Text()}) }

// UnmarshalJSON reads no file, since the name may be a stranger's.
func (e *Errata) UnmarshalJSON(data []byte) (err error) {
	var stored storedErrata
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	e.Errata, err = verify.ParseErrata(stored.Name, stored.Text)
	return err
}
