package checkgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/listing"
)

// LIT returns the head of a fixture for comgr's own tree. compile is clang's
// flags, and rewrite what follows the driver's input. Plain objdump shows code
// where it lies, so each stretch of new code has a prefix of its own and may lie anywhere.
func LIT(leader, compile, rewrite string, before, after listing.Listing) (string, error) {
	c, err := compare(before, after)
	if err != nil {
		return "", err
	}
	runs := []string{
		"RUN: %clang " + compile + " %s -o %t.elf",
		"RUN: hotswap-rewrite %t.elf " + rewrite + " \\",
		"RUN:   --dump %t.out.elf --check-idempotent | %FileCheck --check-prefix=API %s",
		"RUN: %llvm-objdump -d %t.out.elf > %t.txt",
	}
	checks := []string{"API: REWRITE: SUCCESS", "API-NEXT: IDEMPOTENT: YES"}
	stretches, err := c.stretches()
	if err != nil {
		return "", err
	}
	gone := c.gone()
	for n, s := range stretches {
		prefix := fmt.Sprint("SITE", n+1)
		runs = append(runs, fmt.Sprintf("RUN: %%FileCheck --check-prefix=%s --input-file=%%t.txt%s %%s", prefix, gone))
		gone = ""
		// FileCheck takes the first line that matches, so one with a twin is matched together with the next.
		lines := s.patterns
		startsAlike := func(other *stretch) bool { return other != s && other.patterns[0] == s.patterns[0] }
		twins := slices.ContainsFunc(stretches, startsAlike)
		if len(lines) > 1 && (twins || hasTwin(s.first, before)) {
			lines = append([]string{lines[0] + "{{.*[[:space:]]+}}" + lines[1]}, lines[2:]...)
		}
		for range s.count {
			checks = append(checks, prefix+": "+lines[0])
			for _, line := range lines[1:] {
				checks = append(checks, prefix+"-NEXT: "+line)
			}
		}
	}
	return comments(leader, runs) + "\n" + comments(leader, checks) + "\n", nil
}

// A stretch is new code that lies in one piece, and how often it occurs.
type stretch struct {
	first    listing.Line
	patterns []string
	count    int
}

func (c change) stretches() (distinct []*stretch, err error) {
	// objdump's notes on banks follow the listing's order, which is the layout's.
	bankNote := regexp.MustCompile(` (/\*v[^*]*\*/|\{\{/\[\^/\]\+/\}\})`)
	var all []*stretch
	var names *namer
	for _, run := range c.runs {
		for i := run[0]; i < run[1]; i++ {
			line := c.after[i]
			if strings.HasPrefix(line.Text, ".long") {
				return nil, fmt.Errorf("llvm-objdump cannot decode %v, so a LIT fixture cannot check it; write a stanza", line.Inst)
			}
			if i == run[0] || c.after[i-1].Inst.End() != line.Inst.Addr {
				all = append(all, &stretch{first: line, count: 1})
				names = newNamer(c.replaced, line.Function)
			}
			last := all[len(all)-1]
			last.patterns = append(last.patterns, bankNote.ReplaceAllString(names.pattern(plain(line)), `{{( /[^/]+/)?}}`)+"{{ *(//|;)}}")
		}
	}
	for _, s := range all {
		if i := slices.IndexFunc(distinct, func(other *stretch) bool { return slices.Equal(other.patterns, s.patterns) }); i >= 0 {
			distinct[i].count++
		} else {
			distinct = append(distinct, s)
		}
	}
	return distinct, nil
}

// gone forbids the mnemonics that the rewrite removed altogether.
func (c change) gone() string {
	var flags []string
	for _, line := range c.replaced {
		name := strings.Fields(line.Text)[0]
		flag := " --implicit-check-not=" + name
		if !slices.Contains(flags, flag) && !slices.ContainsFunc(c.after, func(l listing.Line) bool { return strings.Contains(l.Text, name) }) {
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, "")
}
