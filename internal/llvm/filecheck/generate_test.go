package filecheck

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A generator writes checks that mostly pass, and then damages some.
type generator struct {
	*rand.Rand
	args     []string
	prefixes []string
	checks   []string
	fullLine bool
	strict   bool
	strings  []binding
	numbers  []binding
}

type binding struct {
	name, text string
	value      int64
}

func generate(r *rand.Rand, disassembly []string) trial {
	g := &generator{Rand: r, prefixes: []string{"CHECK"}}
	if g.chance(20) {
		return g.regexTrial()
	}
	start := max(g.IntN(len(disassembly)+10)-15, 0)
	lines := slices.Clone(disassembly[start:min(start+2+g.IntN(16), len(disassembly))])
	for g.chance(30) {
		lines = slices.Insert(lines, g.IntN(len(lines)), g.pick("", "", lines[g.IntN(len(lines))], "\té [[x]] {{y}} -12"))
	}
	g.flags()
	g.directives(lines)
	for g.chance(30) {
		g.checks = g.mutate(g.checks, `[ ] [[ ]] {{ }} { } ( ) : # , - _ + * ? | \ $ ^ @ % . = 0 1 x é`)
	}
	for g.chance(20) {
		lines = g.mutate(lines, "0 1 v _ - \r \t é")
	}
	end := g.pick("\n", "\n", "\n", "\r\n")
	c := trial{g.args, strings.Join(g.checks, end) + end, strings.Join(lines, end) + g.pick(end, end, "")}
	if g.chance(2) {
		c.input = ""
	}
	return c
}

func (g *generator) chance(percent int) bool    { return g.IntN(100) < percent }
func (g *generator) pick(from ...string) string { return from[g.IntN(len(from))] }
func (g *generator) word(from string) string    { return g.pick(strings.Split(from, " ")...) }

func (g *generator) flag(name string, value ...string) {
	name = g.pick("-", "--") + name
	if len(value) > 0 && g.chance(70) {
		name, value = name+"="+value[0], nil
	}
	g.args = append(append(g.args, name), value...)
}

func (g *generator) flags() {
	for _, name := range []string{
		"match-full-lines", "strict-whitespace", "ignore-case", "enable-var-scope", "enable-var-scope",
		"allow-empty", "allow-unused-prefixes", "allow-deprecated-dag-overlap", "vv",
	} {
		if g.chance(12) {
			g.flag(name)
			g.fullLine = g.fullLine || name == "match-full-lines"
			g.strict = g.strict || name == "strict-whitespace"
		}
	}
	if g.chance(8) {
		g.prefixes = []string{g.word("A GFX-12 a_b 1 CHECK COM")}
		g.flag("check-prefix", g.prefixes[0])
	} else if g.chance(12) {
		g.prefixes = []string{"A", g.word("A-B A-B AB AB CHECK CHECK A-NEXT A")}
		g.flag("check-prefixes", strings.Join(g.prefixes, ","))
	}
	if g.chance(5) {
		g.flag("comment-prefixes", g.word("NOTE NOTE,COM RUN,A ,"))
	}
	for g.chance(12) {
		g.flag("implicit-check-not", g.pick("s_endpgm", "s_trap", "v_{{mul|fma}}", " s_wait", "s_wait  ", "[[S0]]", "x[[#@LINE]]", "{{^$}}"))
	}
	if g.chance(5) {
		g.flag("dump-input", g.word("never fail always sometimes"))
	}
	for g.chance(15) {
		b := binding{name: g.word("S0 $S1 D"), text: g.word("v0 v1 s0 s_clause  a.*")}
		g.args, g.strings = append(g.args, "-D"+b.name+"="+b.text), append(g.strings, b)
	}
	for g.chance(15) {
		b := binding{name: g.word("N0 $N1 E"), value: g.Int64N(9)}
		g.args = append(g.args, "-D#"+g.pick("", "", "%u,", "%X,")+b.name+"="+g.expression(b.value, 1))
		g.numbers = append(g.numbers, b)
	}
}

func (g *generator) emit(suffix, pattern string) {
	blank := g.pick(" ", " ", "\t ", "")
	if g.strict && g.fullLine {
		blank = ""
	}
	g.checks = append(g.checks, g.pick("// ", "; ", "", "s_nop 0 #")+g.pick(g.prefixes...)+suffix+":"+blank+pattern)
}

func (g *generator) directives(lines []string) {
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		next := ""
		if len(g.checks) > 0 && g.chance(60) {
			next = "-NEXT"
		}
		switch n := g.IntN(20); {
		case line == "":
			if len(g.checks) > 0 {
				g.emit("-EMPTY", "")
			}
		case n < 2:
			g.emit("-NOT", g.pattern(g.part(g.pick(lines...))+g.pick("", "", "9")))
			g.emit("", g.pattern(g.part(line)))
		case n < 5:
			group := lines[i:min(i+1+g.IntN(4), len(lines))]
			for _, j := range g.Perm(len(group)) {
				if group[j] != "" {
					g.emit(g.word("-DAG -DAG -DAG -DAG -DAG -DAG -NOT"), g.pattern(g.part(group[j])))
				}
			}
			i += len(group) - 1
		case n < 7:
			g.emit("-LABEL", g.pick(g.part(line), line))
		case n < 8:
			g.emit("-COUNT-"+g.word("1 2 2 3"), g.pick(g.pattern(g.part(line)), "{{.*}}0{{.*}}", "{{x*}}"))
			i++
		case n < 10 && !g.fullLine:
			cut := strings.LastIndexByte(line[:g.IntN(len(line))], ' ') + 1
			g.emit("", g.pattern(g.part(line[:max(cut, len(line)/8)])))
			g.emit("-SAME", g.pattern(g.part(line[cut:])))
		case n < 11:
			g.emit(next+g.pick("{LITERAL}", "{ LITERAL, LITERAL }"), g.part(line))
		case n < 12:
			g.checks = append(g.checks, g.word("COM: RUN: NOTE: COM-NEXT: XCOM:")+" "+g.prefixes[0]+": "+g.part(g.pick(lines...)))
			g.emit("", g.pattern(g.part(line)))
		default:
			g.emit(next, g.pattern(g.part(line)))
		}
	}
}

var token = regexp.MustCompile(`0x[0-9a-f]+|[0-9A-F]{8,}|[0-9]+|[vs][0-9]+|\w+|\s+|.`)

// part returns a run of line's tokens.
func (g *generator) part(line string) string {
	tokens := token.FindAllString(line, -1)
	if g.fullLine || len(tokens) < 4 {
		return line
	}
	start := max(g.IntN(len(tokens))-len(tokens)/2, 0)
	return strings.Join(tokens[start:min(start+3+g.IntN(12), len(tokens))], "")
}

func (g *generator) pattern(text string) string {
	return token.ReplaceAllStringFunc(text, func(tok string) string {
		if g.chance(75) || strings.TrimSpace(tok) == "" && g.chance(80) {
			return tok
		}
		if i := slices.IndexFunc(g.strings, func(b binding) bool { return b.text == tok }); i >= 0 {
			return "[[" + g.strings[i].name + "]]"
		}
		if number := g.number(tok); number != "" {
			return number
		}
		if g.chance(50) {
			return "{{" + g.regexFor(tok) + "}}"
		}
		name := g.word("S $S") + strconv.Itoa(g.IntN(6))
		g.strings = append(without(g.strings, name), binding{name: name, text: tok})
		return "[[" + name + ":" + g.regexFor(tok) + "]]"
	})
}

func without(list []binding, name string) []binding {
	return slices.DeleteFunc(list, func(b binding) bool { return b.name == name })
}

func (g *generator) regexFor(tok string) string {
	quoted := regexp.QuoteMeta(tok)
	switch {
	case strings.TrimSpace(tok) == "":
		return g.word("[[:space:]]+ [[:blank:]]* .+")
	case len(tok) < 2:
		return g.pick(quoted, ".", "("+quoted+")?")
	}
	return g.pick(".*", ".+", "[^ ,]+", "[a-zA-Z0-9_]+", "[[:alnum:]_]*", "nop|"+quoted, "(x|"+quoted+")+",
		tok[:1]+"[^ ]{1,20}()", "[[:<:]]"+quoted+"[[:>:]]()", tok[:1]+"|"+quoted)
}

// number returns a numeric block for tok, if that is a number.
func (g *generator) number(tok string) string {
	lead, digits, spec, base, stem := "", tok, g.pick("", "", "%u,", "%d, ", "%.1u,"), 10, "N"
	switch {
	case strings.HasPrefix(tok, "0x"):
		digits, spec, base, stem = tok[2:], "%#x,", 16, "H"
	case len(tok) >= 8:
		spec, base, stem = fmt.Sprintf("%%.%dX,", len(tok)), 16, "A"+strconv.Itoa(len(tok))
	case tok[0] == 'v' || tok[0] == 's':
		lead, digits = tok[:1], tok[1:]
	}
	value, err := strconv.ParseInt(digits, base, 64)
	if err != nil {
		return ""
	}
	if g.chance(10) && base == 10 {
		return fmt.Sprintf("%s[[@LINE%+d]]", lead, value-int64(len(g.checks)+1))
	}
	body := ""
	if g.chance(50) {
		body = g.pick("", "", "== ") + g.expression(value, 2)
	}
	if g.chance(50) {
		name := g.word("  $") + stem + strings.Trim(spec, "%#.,u xX") + strconv.Itoa(g.IntN(2))
		body = name + g.pick(":", " : ") + body
		g.numbers = append(without(g.numbers, name), binding{name, strconv.Itoa(len(g.checks)), value})
	}
	return lead + "[[#" + spec + body + "]]"
}

func (g *generator) expression(value int64, depth int) string {
	k := 1 + g.Int64N(5)
	sub := func(v int64) string { return g.expression(v, depth-1) }
	if len(g.numbers) > 0 && g.chance(50) {
		// A number's text is the index of the line that defines it.
		if b := g.numbers[g.IntN(len(g.numbers))]; b.text != strconv.Itoa(len(g.checks)) || g.chance(10) {
			return fmt.Sprintf("%s%+d", b.name, value-b.value)
		}
	}
	if depth == 0 || g.chance(30) {
		return fmt.Sprintf(g.word("%d %d %#x %#o %O %#b"), value)
	}
	return g.pick(
		fmt.Sprintf("%s + %d", sub(value-k), k),
		fmt.Sprintf("%d-(%s)", k, sub(k-value)),
		fmt.Sprintf("add(%s,%s)", sub(k), sub(value-k)),
		fmt.Sprintf("sub (%s, %d)", sub(value+k), k),
		fmt.Sprintf("div(mul(%s, -0x1ffffffffffffffff), -0x1ffffffffffffffff)", sub(value)),
		fmt.Sprintf("0-div(%s, %d)", sub(-value*k-k+1), k),
		fmt.Sprintf("min(%s, max(%d, -1))", sub(value), value+k),
		fmt.Sprintf("@LINE+%d", value-int64(len(g.checks)+1)),
	)
}

func (g *generator) mutate(lines []string, inserts string) []string {
	if len(lines) == 0 {
		return lines
	}
	i, j := g.IntN(len(lines)), g.IntN(len(lines))
	line := lines[i]
	at := g.IntN(len(line) + 1)
	if block := strings.Index(line[at:], g.word("[[ {{ -")); block >= 0 {
		at = min(at+block+g.IntN(12), len(line))
	}
	switch g.IntN(12) {
	case 0:
		return slices.Delete(lines, i, i+1)
	case 1:
		return slices.Insert(lines, j, line)
	case 2:
		lines[i], lines[j] = lines[j], line
	case 3:
		lines[i] = line[:at] + strings.ToUpper(line[at:])
	case 4:
		lines[i] = strings.Replace(line, ":", g.word("-NEXT -SAME -NOT -DAG -LABEL -EMPTY -COUNT-2 -COUNT-0 _NEXT {LITERAL}")+":", 1)
	case 5, 6, 7:
		lines[i] = line[:at] + line[min(at+1+g.IntN(2), len(line)):]
	default:
		lines[i] = line[:at] + g.pick(g.word(inserts), g.word(inserts), " ") + line[at:]
	}
	return lines
}

// regexTrial uses a tiny alphabet, so that there are many ways to match. What
// the variable A captured decides the verdict: the input ends in a list of
// about half of its possible values.
func (g *generator) regexTrial() trial {
	var text, pattern string
	for range 2 + g.IntN(8) {
		text += g.pick("a", "a", "a", "b", "b", "b", "A", "1", " ", "\n", "é")
	}
	parts := []string{"[[A:" + g.regex(2) + "]]"}
	for g.chance(60) {
		other := g.pick("{{"+g.regex(2)+"}}", "[[B:"+g.regex(1)+"]]", g.word("a b [[A]] [[A]]"))
		parts = slices.Insert(parts, g.IntN(len(parts)+1), other)
	}
	pattern = strings.Join(parts, "")
	listed := map[string]bool{}
	input := text + "\n=\n"
	for i := range len(text) {
		for j := i; j <= len(text); j++ {
			if value := text[i:j]; !listed[value] {
				if listed[value] = true; g.chance(60) {
					input += "<" + value + ">"
				}
			}
		}
	}
	if g.chance(10) {
		g.flag("ignore-case")
	}
	return trial{g.args, "CHECK: " + pattern + "\nCHECK-LABEL: =\nCHECK: <[[A]]>\n", input}
}

func (g *generator) regex(depth int) string {
	var expr string
	for range 1 + g.IntN(2) {
		atom := g.word("a a a b b . . [ab] [^a] [^b] [[:alpha:]] [[:space:]]")
		if g.chance(12) {
			atom = g.word(`^ $ [[:<:]] [[:>:]] \a \1 [a-] [\a] [--a] [b-a] [a-b-c] [[.a.]] [[=a=]] [[:up:]] { ) () é`)
		} else if depth > 0 && g.chance(25) {
			atom = "(" + g.regex(depth-1) + ")"
		}
		expr += atom + g.pick("", "", "", g.word("* * + ?"), g.word("* * * + + ? ? {2} {0,2} {1,3} {2,} {0} {1} *?"))
	}
	if g.chance(20) {
		return expr + "|" + g.regex(depth-1)
	}
	if strings.HasSuffix(expr, "}") {
		return "(" + expr + ")" // or its brace would close the block
	}
	return expr
}
