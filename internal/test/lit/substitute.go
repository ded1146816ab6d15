package lit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

const (
	// maxCommand bounds a RUN line, which definitions can double again and again.
	maxCommand = 16 << 20
	// percent stands for %% while substitutions are made.
	percent = "\uF8FF"
)

type substitution struct {
	name, value string
	joined      joined
	// lookUp, if set, gives a value that is too costly to find before it is wanted.
	lookUp func() string
}

// joined says what it means when a letter follows a substitution's name.
type joined int

const (
	// lettersFollow makes the letters a suffix of the value, as lit always does.
	lettersFollow joined = iota
	// otherName leaves the text alone: %options is not %opt.
	otherName
	// unknownName puts in the path as lit does, and reports the whole name: %perl is not %p.
	unknownName
	// tempOrUnknown is for %t, since %tout is a usual name for a file.
	tempOrUnknown
)

var (
	definedName = lazy.Regexp(`%\{[_a-zA-Z][-_:0-9a-zA-Z]*\}`)
	readFile    = lazy.Regexp(`%\{readfile:([^}]*)\}`)
)

// define applies a DEFINE or a REDEFINE.
func define(list []substitution, d directive) ([]substitution, error) {
	name, value, found := strings.Cut(d.text, "=")
	if name = strings.TrimSpace(name); !found || name == "" || definedName().FindString(name) != name {
		return nil, fmt.Errorf("%s wants %%{name} = value", d.keyword)
	}
	s := substitution{name: name, value: strings.TrimSpace(value)}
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

// substitute makes a RUN line's substitutions, one after another as lit does.
// It also returns the names in the line that look like substitutions and are none.
func substitute(ctx context.Context, text string, list []substitution, temps tempNames, test func(string) (bool, error)) (
	command string, unknown []unknownSubstitution, err error,
) {
	testInTime := func(condition string) (bool, error) {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		return test(condition)
	}
	text, _, err = conditionals(strings.ReplaceAll(text, "%%", percent), testInTime, 0)
	if err != nil {
		return "", nil, err
	}
	for _, s := range list {
		if ctx.Err() != nil {
			return "", nil, context.Cause(ctx)
		}
		if !strings.Contains(text, s.name) {
			continue
		}
		unknown = append(unknown, s.longerNames(text, temps)...)
		if text, err = s.apply(text); err != nil {
			return "", nil, err
		}
	}
	if strings.Contains(text, "%{") {
		text = readFiles(text)
		if name := definedName().FindString(text); name != "" {
			return "", nil, fmt.Errorf("unknown substitution %s", name)
		}
	}
	unknown = append(unknown, namesLeft(text)...)
	return strings.TrimSpace(strings.ReplaceAll(text, percent, "%")), unknown, nil
}

// longerNames returns the unknown names in text that start with this one, and so will be taken for it.
func (s substitution) longerNames(text string, temps tempNames) (unknown []unknownSubstitution) {
	for _, after := range strings.Split(text, s.name)[1:] {
		whole := s.name + leadingName(after)
		if s.joined == unknownName && whole != s.name || s.joined == tempOrUnknown && temps.doubts(whole) {
			unknown = append(unknown, unknownSubstitution(whole))
		}
	}
	return unknown
}

func (s substitution) apply(text string) (string, error) {
	if s.lookUp != nil {
		s.value = s.lookUp()
	}
	if len(text)+strings.Count(text, s.name)*len(s.value) > maxCommand {
		return "", fmt.Errorf("the command is over the limit of %d MiB", maxCommand>>20)
	}
	value := strings.ReplaceAll(s.value, "%%", percent)
	parts := strings.Split(text, s.name)
	var b strings.Builder
	b.WriteString(parts[0])
	for _, after := range parts[1:] {
		if s.joined == otherName && leadingName(after) != "" {
			b.WriteString(s.name)
		} else {
			b.WriteString(value)
		}
		b.WriteString(after)
	}
	return b.String(), nil
}

// leadingName returns the name with which text starts, if it starts with a letter.
func leadingName(text string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if text == "" || !strings.Contains(letters, text[:1]) {
		return ""
	}
	return strings.TrimSuffix(text, strings.TrimLeft(text, letters+"0123456789_"))
}

// readFiles expands %{readfile:FILE} as lit does. The test at the end makes a missing file fail the line.
func readFiles(text string) string {
	var tests strings.Builder
	for _, m := range readFile().FindAllStringSubmatch(text, -1) {
		tests.WriteString(" && test -e " + m[1])
	}
	return readFile().ReplaceAllString(text, "$$(cat ${1})") + tests.String()
}
