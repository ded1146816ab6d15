package rules

// All has the rules, in the order of a report.
var All = []*Rule{
	&identity,
	&layout,
	&symbols,
	&references,
	&untouched,
	&flow,
	&residue,
	&state,
	&effects,
	&values,
	&waits,
	&hazards,
	&resources,
}
