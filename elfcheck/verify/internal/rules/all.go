package rules

// All has the rules, in the order of a report. A new one goes last, so that the others keep their places in the JSON.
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
	&resources,
	&hazards,
}
