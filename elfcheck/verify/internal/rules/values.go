package rules

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
)

var values = Rule{
	Name:   "values",
	Doc:    "run on all lanes with edge and seeded values, a replacement computes what the original does",
	Region: eachComparison(checkValues),
	Object: func(p *Pass) {
		const sampled = "sampled, not proved: the replacements ran on edge and seeded values"
		switch {
		case p.inexact:
			p.Note(sampled + "; some E5M3 results are rounded as the profile allows, not exactly")
		case p.sampled:
			p.Note(sampled)
		}
	},
}

func checkValues(c comparison) {
	c.pass.sampled = c.pass.sampled || c.Computes
	c.pass.inexact = c.pass.inexact || c.Inexact
	if c.Untaken {
		c.report(finding.Unproven, "path-not-taken", noLine, "no sample takes one of the paths through the replacement")
	}
	for i := range c.Registers {
		d := &c.Registers[i]
		if !isWrongResult(d) || c.belongsToEffects(d) || c.pass.Errata.ClearedMasks(c.pass.In).Covers(d) {
			continue
		}
		if d.Undescribed.Exists() {
			c.reportUndescribed(d.Writer, d.Undescribed)
			continue
		}
		c.report(finding.WrongIf(d.Matters), "wrong-result", d.Writer, "%vthe replacement leaves %#x in %v, and should leave %#x", d.Example, d.Got, d.Reg, d.Want)
	}
}
