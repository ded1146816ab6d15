// Package verify judges a hotswap rewrite by comparing its input with its output.
//
// It needs neither LLVM nor a GPU, and it judges any rewriter, whatever
// registers that takes and wherever it puts the new code. Each of its rules
// answers [OK], [Unproven] or [Wrong]; docs/verify.md describes them.
//
// # Words
//
// An erratum is a kind of instruction that a stepping cannot run, and a trigger
// is an instruction that an erratum is about. A site is the place of a trigger,
// and its replacement is what the output runs instead.
//
// A replacement lies inline, so that the code after it moves, or at the end of a
// detour: a jump away from the site and one back. A detour leads to a sled, which
// is padding that the input had, or to a pool, which is a new section. If a
// short branch cannot reach that far, it goes by way of islands, which are more
// short branches, or of a gateway, which is a long jump. A stub is a detour
// before a kernel's first instruction.
//
// A region is a run of the input's instructions together with what the output
// runs in their place, without the jumps of any detour. Outside the regions
// both programs run the same instructions.
//
// A finding is a place where a rule is broken or cannot be decided. Its cause is
// what is left of it without addresses, registers and names.
//
// # Stages
//
// Each stage is a package under internal, and imports only those before it.
//
//	image        one object: its blocks, calls, bank modes, live registers and constant bits
//	align        walks both objects from each entry, and finds the regions
//	equivalence  runs both sides of a region, and says what they do differently
//	errata       says which instructions may and must change
//	rules        turns all that into findings
//
// # An example
//
// A0 cannot run a load from two addresses. A rewriter has split one in a pool:
//
//	input                                     output
//	ds_load_2addr_b64 v[4:7], v4 offset1:1    s_branch pool
//	                                          s_nop 0
//	s_wait_dscnt 0                            back: s_wait_dscnt 0
//	global_store_b128 v[0:1], v[4:7], off     global_store_b128 v[0:1], v[4:7], off
//	...                                       ...
//	                                          pool: ds_load_b64 v[4:5], v4
//	                                          ds_load_b64 v[6:7], v4 offset:8
//	                                          s_branch back
//
// The image stage finds that the input's code can run, in bank mode 0, and that
// the store reads v4 to v7. The align stage sees the programs part at the load.
// It follows the output to the pool and back to where they agree again, and
// makes a region of the one load and the two. It would make the same region if
// the two stood inline.
//
// The errata say that this load may change, so the untouched rule is content.
// The output does not have it, so the residue rule is too. The equivalence stage
// runs both sides from the same registers and memory. It finds that the second
// load takes its address from v4 after the first has overwritten it, and the
// state rule reports that as wrong. With the two loads in the other order, every
// rule is ok.
package verify
