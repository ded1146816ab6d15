package errata

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/host/suggest"
)

// fileVersion is the version of the errata file's format.
const fileVersion = 1

// A file is an errata file.
type file struct {
	Version int      `toml:"version"`
	Base    string   `toml:"base"`
	Without []string `toml:"without,omitempty"`
	Errata  []entry  `toml:"erratum,omitempty"`
}

// An entry is one [[erratum]].
type entry struct {
	Name  string `toml:"name"`
	Match string `toml:"match"`
	Where string `toml:"where,omitempty"`
	Why   string `toml:"why,omitempty"`
}

// text spells the file in one way, so that comments and layout do not make two profiles differ.
func (f file) text() string {
	var b strings.Builder
	encoder := toml.NewEncoder(&b)
	encoder.Indent = ""
	_ = encoder.Encode(f) // Strings and numbers always encode.
	return b.String()
}

// Parse reads an errata file. An error names the file and the line.
func Parse(name, text string) (*Profile, error) {
	var top map[string]any
	if _, err := toml.Decode(text, &top); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %s", name, syntax.Position.Line, syntax.Message)
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(top) == 0 {
		// Taken for the default, a file that has lost its text would let its errata pass.
		return nil, fmt.Errorf("%s:1: the file is empty; it needs base, without or an [[erratum]]", name)
	}
	var r reader
	f := r.file(top)
	profile := r.profile(f)
	if r.err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, lineOf(text, r.at), r.err)
	}
	return profile, nil
}

// A reader checks a file, and keeps the first fault and its place.
type reader struct {
	err error
	at  place
}

func (r *reader) fail(at place, format string, args ...any) {
	if r.err == nil {
		r.at, r.err = at, fmt.Errorf(format, args...)
	}
}

func (r *reader) file(top map[string]any) file {
	if version, given := top["version"]; given && version != int64(fileVersion) {
		r.fail(place{key: "version"}, "version %#v is not %d, the one that this hotlit reads", version, fileVersion)
	}
	r.checkKeys(top, 0, "version", "base", "without", "erratum")
	f := file{Version: fileVersion, Base: cmp.Or(r.text(top, place{key: "base"}), Comgr.Base)}

	without, isList := listOf[string](top["without"])
	f.Without = without
	if !isList {
		r.fail(place{key: "without"}, `without must be a list of names, such as ["s-clause"]`)
	}
	tables, isList := listOf[map[string]any](top["erratum"])
	if !isList {
		r.fail(place{key: "erratum"}, "each erratum must be a table that starts with [[erratum]]")
	}
	for i, table := range tables {
		n := i + 1
		r.checkKeys(table, n, "name", "match", "where", "why")
		f.Errata = append(f.Errata, entry{
			Name:  r.text(table, place{n, "name"}),
			Match: r.text(table, place{n, "match"}),
			Where: r.text(table, place{n, "where"}),
			Why:   r.text(table, place{n, "why"}),
		})
	}
	return f
}

func (r *reader) checkKeys(table map[string]any, erratum int, known ...string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		at := place{erratum, key}
		switch {
		case slices.Contains(known, key):
		case key == "version" || key == "base" || key == "without":
			r.fail(at, "%s must come before the first [[erratum]]", key)
		default:
			r.fail(at, "unknown key %s%s", key, choices(key, "the keys here", known))
		}
	}
}

// text returns a key's string, or "" if the key is absent.
func (r *reader) text(table map[string]any, at place) string {
	value, given := table[at.key]
	text, _ := value.(string)
	if given && text == "" {
		r.fail(at, "%s must be a string in quotes, and not an empty one", at.key)
	}
	return text
}

// listOf returns the items of an array. An absent one is empty.
func listOf[T any](value any) (list []T, ok bool) {
	list, ok = value.([]T)
	if ok || value == nil {
		return list, true
	}
	items, ok := value.([]any)
	for _, item := range items {
		typed, isTyped := item.(T)
		list = append(list, typed)
		ok = ok && isTyped
	}
	return list, ok
}

// choices ends a message about an unknown word with the one that was meant, or else with all of them.
func choices(word, what string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return cmp.Or(suggest.Hint(word, known), fmt.Sprintf("; %s are %s", what, strings.Join(known, ", ")))
}

func (r *reader) profile(f file) *Profile {
	base := Named(f.Base)
	if base == nil {
		r.fail(place{key: "base"}, "unknown base %q%s", f.Base, choices(f.Base, "the profiles", Names()))
		return nil
	}
	known := namesOf(base.Errata)
	for _, name := range f.Without {
		if !slices.Contains(known, name) {
			r.fail(place{key: "without"}, "%s has no erratum %q%s", base.Base, name, choices(name, "its errata", known))
		}
	}
	p := base.without(f.Without)
	p.Text = f.text()
	for i, entry := range f.Errata {
		if slices.Contains(namesOf(p.Errata), entry.Name) {
			r.fail(place{i + 1, "name"}, "there is an erratum %q already", entry.Name)
		}
		p.Errata = append(p.Errata, r.erratum(entry, i+1))
	}
	return p
}

var oneWord = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func (r *reader) erratum(entry entry, n int) *Erratum {
	switch {
	case entry.Name == "":
		r.fail(place{erratum: n}, `this erratum needs a name, such as name = "store-b96"`)
	case !oneWord().MatchString(entry.Name):
		r.fail(place{n, "name"}, "the name %q must be one word of letters, digits and hyphens", entry.Name)
	case entry.Match == "":
		r.fail(place{erratum: n}, `this erratum needs a mnemonic, such as match = "global_store_b96"`)
	case strings.Contains(strings.TrimSpace(entry.Match), " "):
		r.fail(place{n, "match"}, "match takes one mnemonic; put a pattern for the rest of the instruction in where")
	}
	e, err := forName(entry.Match)
	if err != nil {
		r.fail(place{n, "match"}, "%w", err)
		return &Erratum{}
	}
	e.Name, e.Why = entry.Name, cmp.Or(entry.Why, "the erratum "+entry.Name+" bars it")
	if entry.Where == "" {
		return e
	}
	pattern, err := regexp.Compile(entry.Where)
	if err != nil {
		r.fail(place{n, "where"}, "where: %w", err)
	}
	named := *e
	e.Where = func(in *isa.Inst) bool {
		fits := func(part *isa.Inst) bool { return named.Matches(part) && pattern.MatchString(part.String()) }
		// An anchor in the pattern can also mean the start or the end of one half.
		x, y, isDual := in.Halves()
		return fits(in) || isDual && (fits(&x) || fits(&y))
	}
	return e
}
