package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

const (
	// coverageWidth is where a list of what is missing goes on to a new line.
	coverageWidth = 100
	// opcodesShown bounds an erratum's lines of missing forms, and traitsShown each of those lines.
	opcodesShown, traitsShown = 4, 5
)

// coverage prints a row for each erratum, and under it what no rewrite reached. It prints nothing without --coverage.
func (d *Display) coverage(r *result.Report) {
	if len(r.Coverage) == 0 {
		return
	}
	const heading = "coverage"
	width := len(heading)
	for _, e := range r.Coverage {
		width = max(width, len(Name(e.Name)))
	}
	row := func(name, sites, forms, surroundings string) {
		d.Printf("%-*s %7s %11s %13s\n", width, name, sites, forms, surroundings)
	}
	d.Printf("\n")
	row(heading, "sites", "forms", "surroundings")
	var total result.ErratumCoverage
	for _, e := range r.Coverage {
		row(Name(e.Name), fmt.Sprint(e.Sites), share(e.Forms), share(e.Surroundings))
		d.Printf("%s", Indent(d.gaps(e), "    "))
		total.Sites += e.Sites
		total.Forms = append(total.Forms, e.Forms...)
		total.Surroundings = append(total.Surroundings, e.Surroundings...)
	}
	row("all", fmt.Sprint(total.Sites), share(total.Forms), share(total.Surroundings))
	if len(result.Missed(total.Forms)) > 0 && !d.listsEveryGap() {
		d.Printf("-v lists each missing form with an instruction that has it\n")
	}
}

func share(all []result.Reach) string {
	if len(all) == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", len(all)-len(result.Missed(all)), len(all))
}

func (d *Display) listsEveryGap() bool { return d.Verbose || d.All }

// gaps returns the lines under an erratum's row.
func (d *Display) gaps(e result.ErratumCoverage) string {
	forms, surroundings := result.Missed(e.Forms), result.Missed(e.Surroundings)
	refused := result.OnlyRefused(slices.Concat(e.Forms, e.Surroundings))
	var b strings.Builder
	switch {
	case len(e.Forms) == 0:
		return "hotlit can generate no form of it, so only its sites are counted"
	case d.listsEveryGap():
		for _, missed := range slices.Concat(forms, surroundings) {
			fmt.Fprintf(&b, "no %s: %s\n", missed.Name, missed.Example)
		}
		for _, name := range namesOf(refused) {
			fmt.Fprintf(&b, "only refused: %s\n", name)
		}
	case e.Sites == 0:
		return "never reached; try " + forms[0].Example
	default:
		b.WriteString(missingForms(forms))
		b.WriteString(wrapped("never in:", namesOf(surroundings)))
		if len(refused) > 0 {
			fmt.Fprintf(&b, "%d of those reached met only a refusal\n", len(refused))
		}
	}
	return b.String()
}

// missingForms names the opcodes that no test has, and then what the others lack.
func missingForms(missed []result.Reach) string {
	var absent, incomplete []string
	lacking := map[string][]string{}
	for _, form := range missed {
		opcode, trait, _ := strings.Cut(form.Name, " ")
		switch {
		case trait == "": // This form comes before its opcode's others.
			absent = append(absent, opcode)
		case slices.Contains(absent, opcode):
		default:
			if lacking[opcode] == nil {
				incomplete = append(incomplete, opcode)
			}
			lacking[opcode] = append(lacking[opcode], trait)
		}
	}
	text := wrapped("no:", absent)
	for _, opcode := range incomplete[:min(len(incomplete), opcodesShown)] {
		traits := lacking[opcode]
		if more := len(traits) - traitsShown; more > 0 {
			traits = append(traits[:traitsShown], fmt.Sprintf("and %d more", more))
		}
		text += fmt.Sprintf("no %s with: %s\n", opcode, strings.Join(traits, " "))
	}
	if more := len(incomplete) - opcodesShown; more > 0 {
		text += fmt.Sprintf("and forms of %s\n", Count(more, "more opcode"))
	}
	return text
}

func namesOf(all []result.Reach) (names []string) {
	for _, r := range all {
		names = append(names, r.Name)
	}
	return names
}

// wrapped returns a label and some words as whole lines, or "" if there are no words.
func wrapped(label string, words []string) string {
	if len(words) == 0 {
		return ""
	}
	text, line := "", label
	for _, word := range words {
		if len(line)+len(word) >= coverageWidth {
			text, line = text+line+"\n", strings.Repeat(" ", len(label))
		}
		line += " " + word
	}
	return text + line + "\n"
}
