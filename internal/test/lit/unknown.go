package lit

import (
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/test/session"
)

// lit leaves a name that it does not know in the line, or takes its first letter
// for a substitution. Either way "not %tool" passes without having run anything.
// But "echo %word" and "touch %sfoo" do what their authors meant. So such a name is
// an error only where a failure would count as a pass. Any other line runs as under lit.

// An unknownSubstitution is such a name.
type unknownSubstitution string

func (name unknownSubstitution) Error() string {
	return "unknown substitution " + string(name) +
		"; define it in hotlit.toml or with --subst (a lit.cfg.py is never run), or write %% for a plain %"
}

// misleading returns the first of a line's unknown names that could pass the test by failing its command.
func misleading(names []unknownSubstitution, line string, expectsFailure bool) error {
	const negation = `(^|[\s(;|&])(%?not|!)\s[^|;]*`
	for _, name := range names {
		if expectsFailure || regexp.MustCompile(negation+regexp.QuoteMeta(string(name))).MatchString(line) {
			return name
		}
	}
	return nil
}

// withHint adds the line's unknown name to its failure, of which that is the likely reason.
func (l runLine) withHint(err error) error {
	if l.unknown == "" {
		return err
	}
	return session.NotFailure(fmt.Errorf("%w\n%v", err, l.unknown)) //nolint:errorlint // the name is only a hint
}

// doubtUnknownNames is for a test that has passed.
func doubtUnknownNames(t *session.Test, lines []runLine) {
	for _, line := range lines {
		if line.unknown != "" {
			t.Doubtf(t.File, line.Line, "%v", line.unknown)
		}
	}
}

// leftName finds what looks like a substitution at the start of a word or of a flag's value.
// A format, such as %Y or %02x, is too short or starts with a digit.
var leftName = lazy.Regexp(`(?:^|=|^-[A-Za-z])(%[A-Za-z_][\w-]{2,})`)

// namesLeft returns the unquoted names in a line whose substitutions are made.
func namesLeft(text string) (names []unknownSubstitution) {
	if !strings.Contains(text, "%") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil // bash will say what is wrong
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || call.Args[0].Lit() == "printf" {
			continue
		}
		if name := call.Args[0].Lit(); strings.HasPrefix(name, "%") {
			names = append(names, unknownSubstitution(name))
		}
		for _, word := range call.Args[1:] {
			if m := leftName().FindStringSubmatch(word.Lit()); m != nil {
				names = append(names, unknownSubstitution(m[1]))
			}
		}
	}
	return names
}

// tempWord finds %t with a word joined to it, and before it whatever marks it as an output.
var tempWord = lazy.Regexp(`((?:>|-o|--output|--dump|of=)[ =]*)?(%t[A-Za-z]\w+)`)

// joinedToTemp is the part of tempWord that is quick to look for, since it starts with a literal.
var joinedToTemp = lazy.Regexp(`%t[A-Za-z]`)

// tempNames tells temporary files such as %tout, which a test writes or names
// twice, from substitutions such as %target_triple.
type tempNames map[string]bool

func tempNamesOf(script []directive) tempNames {
	isTemp := tempNames{}
	for _, d := range script {
		if !joinedToTemp().MatchString(d.text) {
			continue
		}
		for _, m := range tempWord().FindAllStringSubmatch(d.text, -1) {
			_, seen := isTemp[m[2]]
			isTemp[m[2]] = seen || m[1] != ""
		}
	}
	return isTemp
}

// doubts reports whether the name starts with %t, and nothing shows that it is a temporary file.
func (t tempNames) doubts(name string) bool {
	isTemp, seen := t[name]
	return seen && !isTemp
}
