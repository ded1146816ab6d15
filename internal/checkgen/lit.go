package checkgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/listing"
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
	// objdump's notes on banks follow the listing's order, which is the layout's.
	bankNote := regexp.MustCompile(` (/\*v[^*]*\*/|\{\{/\[\^/\]\+/\}\})`)
	sites, gone := 0, c.gone()
	for _, run := range c.runs {
		var names *namer
		ambiguous := false
		for i := run[0]; i < run[1]; i++ {
			line, suffix := after[i], "-NEXT"
			if strings.HasPrefix(line.Text, ".long") {
				return "", fmt.Errorf("llvm-objdump cannot decode %v, so a LIT fixture cannot check it; write a stanza", line.Inst)
			}
			if i == run[0] || after[i-1].Inst.End() != line.Inst.Addr {
				sites, suffix, names = sites+1, "", newNamer(c.replaced, line.Function)
				runs = append(runs, fmt.Sprintf("RUN: %%FileCheck --check-prefix=SITE%d --input-file=%%t.txt%s %%s", sites, gone))
				gone = ""
			}
			pattern := bankNote.ReplaceAllString(names.pattern(plain(line)), `{{( /[^/]+/)?}}`)
			pattern += "{{ *(//|;)}}"
			// FileCheck takes the first line that matches, so one with a twin is matched together with the next.
			if ambiguous && suffix != "" {
				checks[len(checks)-1] += "{{.*[[:space:]]+}}" + pattern
			} else {
				checks = append(checks, fmt.Sprintf("SITE%d%s: %s", sites, suffix, pattern))
			}
			ambiguous = suffix == "" && hasTwin(line, before)
		}
	}
	return comments(leader, runs) + "\n" + comments(leader, checks) + "\n", nil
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
