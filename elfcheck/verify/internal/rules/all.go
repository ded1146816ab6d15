package rules

// All has the rules, in the order of a report.
var All = []*Rule{}
