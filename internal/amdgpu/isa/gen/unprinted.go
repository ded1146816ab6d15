package main

import (
	"regexp"
	"slices"
	"strings"
)

// traits are the facts that no field shows, so they go by mnemonic.
var traits = []struct {
	names     string
	mnemonics *regexp.Regexp
}{
	{"readsSCC", re(`s_(add|sub)_co_ci_.*|s_cselect_.*|s_cmovk?_.*|s_cbranch_scc.`)},
	{"writesSCC", re(`s_(add|addk|sub)_co_.*|s_(abs|absdiff|min|max)_[iu]32|s_(lshl|lshr|ashr|bfe|bcnt.|quadmask|wqm)_.*|s_lshl._add_u32`)},
	{"writesSCC", re(`s_(n?and|n?or|xn?or|not)_.*|s_(cmp|bitcmp.)_.*|s_barrier_(signal_isfirst|leave)|s_alloc_vgpr`)},
	{"readsExec|writesExec", re(`s_.*_(save|wr)exec_b32`)},
	{"readsExec|writesExec|wideExec", re(`s_.*_(save|wr)exec_b64`)},
	{"writesExec", re(`v_cmpx_.*`)},
	{"readsExec", re(`s_cbranch_exec.*|(v|ds|flat|scratch|global|cluster|buffer)_.*`)},
	{"readsVCC", re(`s_cbranch_vcc.*|v_div_fmas_.*`)},
	{"readsM0", re(`ds_(append|consume|.*_addtid_b32)|cluster_.*|.*_(load|store)_block|s_sendmsg(halt)?|s_ttracedata`)},
	{"readsM0|indexed", re(`[sv]_(mov|swap)rel.*`)},
	{"matrix", re(`v_(wmma|swmmac)_.*\dx\d.*`)},
	{"hasFormats", re(`v_wmma_.*_f8f6f4`)},
	{"atomic", re(`(flat|global|buffer)_atomic_.*`)},
	{"signedLiteral", re(`s_add_pc_i64|s_(cls_i32|ashr|bfe)_i64|v_.*_i64(_i32)?`)},
	{"doubleLiteral", re(`v_.*_f64`)},
}

// laneless instructions run whatever EXEC holds.
var laneless = re(`v_(nop|illegal|pipeflush|readlane_b32|writelane_b32)|ds_nop`)

// mergesIntoDst names those that keep part of their destination, yet have no tied operand.
var mergesIntoDst = re(`s_cmovk?_.*|s_bitset.*|.*_load_d16_.*|.*_load_block|v_pk_fmac_f16|s_fmac_.*|v_ashr_pk_.8_i32`)

func re(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

// addUnprinted completes op with what llvm-mc cannot be asked: the operands that
// have no field, which way each one goes, and the implicit registers.
func addUnprinted(op *opcode) {
	for _, t := range traits {
		if t.mnemonics.MatchString(op.mnemonic) && (t.names != "readsExec" || !laneless.MatchString(op.mnemonic)) {
			op.traits = append(op.traits, t.names)
		}
	}
	op.fixRoles()
	op.addFixedOperands()
	for i := range op.args {
		a := &op.args[i]
		if a.role == "Dst" && mergesIntoDst.MatchString(op.mnemonic) && !slices.Contains(a.flags, "tied") {
			a.flags = append(a.flags, "tied")
		}
	}
	slices.SortStableFunc(op.args, func(a, b arg) int { return a.position - b.position })
}

func (op *opcode) has(part string) bool { return strings.Contains(op.mnemonic, part) }

func (op *opcode) arg(role string) *arg {
	if i := slices.IndexFunc(op.args, func(a arg) bool { return a.role == role }); i >= 0 {
		return &op.args[i]
	}
	return nil
}

// fixRoles renames the fields that some opcodes put to another use.
func (op *opcode) fixRoles() {
	switch {
	case op.mnemonic == "s_setreg_b32":
		op.arg("Dst").role = "Src0"
	case op.has("buffer_store"):
		op.arg("Dst").role = "Data0"
	case op.has("buffer_atomic"):
		data, result := *op.arg("Dst"), op.arg("Dst")
		data.role, data.flags = "Data0", nil
		result.flags = []string{"unprinted"}
		if op.has("cmpswap") {
			result.width /= 2
		}
		op.args = append(op.args, data)
	case op.has("async_to_lds"):
		op.arg("Dst").role = "LDSAddr"
	case op.has("async_from_lds"):
		op.arg("Data0").role = "LDSAddr"
	case op.has("fmamk"):
		addend := op.arg("Src1")
		if addend.role = "Src2"; addend.slot != "NoSlot" {
			addend.slot = "SlotSrc2"
		}
	}
}

func (op *opcode) addFixedOperands() {
	add := func(role, class string, position int, flags ...string) {
		a := arg{field: field{role: role, class: class, slot: "NoSlot"}, position: position, width: 1, typ: "B32", flags: flags}
		if src := op.arg("Src0"); class == "literalField" && src != nil {
			a.width, a.typ = src.width, src.typ
		}
		op.args = append(op.args, a)
	}
	switch name := op.family.name; {
	case op.has("fmamk"):
		add("Src1", "literalField", 2)
	case op.has("fmaak"):
		add("Src2", "literalField", 3)
	case op.mnemonic == "s_setreg_imm32_b32":
		add("Src0", "literalField", 1)
	case op.has("fmac_") || op.has("dot2acc"):
		sum := *op.arg("Dst")
		sum.role, sum.position = "Src2", 3
		sum.flags = append(slices.DeleteFunc(slices.Clone(sum.flags), func(f string) bool { return f == "tied" }), "unprinted")
		op.args = append(op.args, sum)
	case name == "VOPC" && !op.has("cmpx"):
		add("Dst", "vccField", 0)
	case name == "VOP2" && op.has("_co_ci_"):
		add("SDst", "vccField", 1)
		add("Src2", "vccField", 4)
	case name == "VOP2" && op.has("cndmask"):
		add("Src2", "vccField", 3)
	case (name == "dualX" || name == "dualY") && op.has("cndmask"):
		add("Src2", "vccField", 3, "unprinted")
	}
	if op.family.name == "SOPP" && op.text == "0x1" {
		op.traits = append(op.traits, "hexImmediate")
	}
	if op.family.name == "SOPP" && op.text == "" {
		op.traits = append(op.traits, "noImmediate")
	}
}
