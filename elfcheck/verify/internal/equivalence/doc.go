// Package equivalence compares what the two sides of a region do. It knows no erratum and no layout.
//
// A path through a region is cut into pairs, at the instructions that were only moved. A [Pair] is
// straight-line code of the input, and what the output runs in its place. Both sides run on
// package machine from the same start, which is called a sample. They are equivalent if, on every
// sample, they leave the same values in the registers that matter, and touch the same bytes in
// the same way. Where they are not, the sample is the counterexample.
//
// Take this pair, in which the second store has the wrong offset:
//
//	global_store_b96 v[0:1], v[4:6], off      global_store_b64 v[0:1], v[4:5], off
//	                                          global_store_b32 v[0:1], v6, off offset:4
//
// The first sample enables one lane, and gives v0 to v6 random values. The input stores 12 bytes,
// and the output none of the last four. So the [Comparison] has one [EffectDifference], which
// names both instructions and both addresses. The rules put that into words.
//
// The files follow that course. pair.go, adjacent.go and unbounded.go cut the pairs; listing.go and
// program.go prepare one; schedule.go, sample.go and edges.go draw its samples; bench.go runs them;
// registers.go, interim.go, effects.go and order.go compare the runs; and cause.go and matters.go say
// what a difference comes from, and whether it counts.
//
// A rewriter repeats itself. So a pair's outcome is kept under a key in which registers
// are numbered as they appear, and a pair that differs only in its registers is not run again.
package equivalence
