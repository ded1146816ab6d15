package lit

import (
	"regexp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// lit leaves a name that it does not know in the line, or takes its first letter
// for a substitution. Either way "not %tool" passes without having run anything.

// An unknownSubstitution is such a name.
type unknownSubstitution string

func (name unknownSubstitution) Error() string {
	return "unknown substitution " + string(name) +
		"; define it in hotlit.toml or with --subst (a lit.cfg.py is never run), or write %% for a plain %"
}

// leftName finds what looks like a substitution at the start of a word or of a flag's value.
// A format, such as %Y or %02x, is too short or starts with a digit.
var leftName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|=|^-[A-Za-z])(%[A-Za-z_][\w-]{2,})`) })

// checkNoneIsLeft looks for an unquoted name in a line whose substitutions are made.
func checkNoneIsLeft(text string) error {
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
			return unknownSubstitution(name)
		}
		for _, word := range call.Args[1:] {
			if m := leftName().FindStringSubmatch(word.Lit()); m != nil {
				return unknownSubstitution(m[1])
			}
		}
	}
	return nil
}

// tempWord finds %t with a word joined to it, and before it whatever marks it as an output.
var tempWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`((?:>|-o|--output|--dump|of=)[ =]*)?(%t[A-Za-z]\w+)`)
})

// tempNames tells temporary files such as %tout, which a test writes or names
// twice, from substitutions such as %target_triple.
type tempNames map[string]bool

func tempNamesOf(script []directive) tempNames {
	isTemp := tempNames{}
	for _, d := range script {
		if !strings.Contains(d.text, "%t") {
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
