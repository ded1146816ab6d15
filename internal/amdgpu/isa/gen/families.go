package main

// A field is a run of bits that may hold an operand. Its strings are the names
// of constants in package isa.
type field struct {
	role              string
	word, shift, bits uint
	class             string
	slot              string
}

func (f field) set(w words, value uint32) words {
	w[f.word] = w[f.word]&^((1<<f.bits-1)<<f.shift) | value<<f.shift
	return w
}

// A family says where an encoding family keeps its opcode and operands.
type family struct {
	name   string
	opcode field
	// seeds are encodings with no opcode. Each opcode accepts one of them,
	// depending on which fields it leaves unused and which must hold a VGPR.
	seeds  []words
	fields []field
	// limit is the first opcode that belongs to another family, if any does.
	limit uint32
	// offset is added to the opcode, to tell apart two families of one name.
	offset uint32
}

func at(word, shift, bits uint) field { return field{word: word, shift: shift, bits: bits} }

func vector(role string, word, shift uint, slot string) field {
	return field{role, word, shift, 8, "vectorField", slot}
}

func source(role string, word, shift uint, slot string) field {
	return field{role, word, shift, 9, "sourceField", slot}
}

func scalar(role string, word, shift, bits uint) field {
	return field{role, word, shift, bits, "sourceField", "NoSlot"}
}

func vop3Sources(word uint) []field {
	return []field{
		vector("Dst", word, 0, "SlotDst"), source("Src0", word+1, 0, "SlotSrc0"),
		source("Src1", word+1, 9, "SlotSrc1"), source("Src2", word+1, 18, "SlotSrc2"),
	}
}

// vop3Seeds has every mix of s0 and v0 in the sources, under each given pair of words.
func vop3Seeds(bases ...words) (seeds []words) {
	for _, b := range bases {
		for mix := range uint32(8) {
			seeds = append(seeds, words{b[0], b[1] | mix&1<<8 | mix&2<<16 | mix&4<<24})
		}
	}
	return seeds
}

func flat(name string, w0 uint32) family {
	const returns, hasVAddr, off = 1 << 20, 1 << 17, 0x7c
	return family{
		name: name, opcode: at(0, 14, 8),
		seeds: []words{{w0, returns | hasVAddr}, {w0, returns}, {w0}, {w0 | off, returns}, {w0 | off}},
		fields: []field{
			vector("Dst", 1, 0, "SlotDst"), vector("VAddr", 2, 0, "SlotSrc0"),
			vector("Data0", 1, 23, "SlotSrc1"), scalar("SAddr", 0, 0, 7),
		},
	}
}

func scaled(prefix, offset uint32) family {
	return family{
		name: "VOP3PX2", opcode: at(2, 16, 8), offset: offset,
		seeds:  []words{{prefix, 0x04020100, 0xcc000000, 0x04020100}, {prefix, 0x04020100, 0xcc004000, 0x1c020100}},
		fields: append(vop3Sources(2), source("ScaleA", 1, 0, "NoSlot"), source("ScaleB", 1, 9, "NoSlot")),
	}
}

var (
	sdst, ssrc0, ssrc1 = scalar("Dst", 0, 16, 7), scalar("Src0", 0, 0, 8), scalar("Src1", 0, 8, 8)
	vdst, vsrc0, vsrc1 = vector("Dst", 0, 17, "SlotDst"), source("Src0", 0, 0, "SlotSrc0"), vector("Src1", 0, 9, "SlotSrc1")
)

var families = []family{
	{name: "SOP1", opcode: at(0, 8, 8), seeds: []words{{0xbe800000}, {0xbe80007d}}, fields: []field{sdst, ssrc0}},
	{name: "SOP2", opcode: at(0, 23, 7), limit: 0x60, seeds: []words{{0x80000000}}, fields: []field{sdst, ssrc0, ssrc1}},
	{name: "SOPK", opcode: at(0, 23, 5), limit: 0x1d, seeds: []words{{0xb0000001}}, fields: []field{sdst}},
	{name: "SOPC", opcode: at(0, 16, 7), seeds: []words{{0xbf000000}}, fields: []field{ssrc0, ssrc1}},
	{name: "SOPP", opcode: at(0, 16, 7), seeds: []words{{0xbf800001}, {0xbf800000}}},
	{name: "SMEM", opcode: at(0, 13, 6), seeds: []words{{0xf4000000}, {0xf4000000, 0xf8000000}}, fields: []field{
		scalar("Dst", 0, 6, 7), {"SAddr", 0, 0, 6, "pairField", "NoSlot"}, scalar("SOffset", 1, 25, 7),
	}},
	{name: "VOP1", opcode: at(0, 9, 8), seeds: []words{{0x7e000100}, {0x7e000000}}, fields: []field{vdst, vsrc0}},
	{name: "VOP2", opcode: at(0, 25, 6), limit: 0x3e, seeds: []words{{0x100}, {0}}, fields: []field{vdst, vsrc0, vsrc1}},
	{name: "VOPC", opcode: at(0, 17, 8), seeds: []words{{0x7c000100}}, fields: []field{vsrc0, vsrc1}},
	{
		name: "VOP3", opcode: at(0, 16, 10), seeds: vop3Seeds(words{0xd4000000}, words{0xd400007e}),
		fields: append(vop3Sources(0), scalar("SDst", 0, 8, 7)),
	},
	{
		name: "VOP3P", opcode: at(0, 16, 8), fields: vop3Sources(0),
		seeds: vop3Seeds(words{0xcc000000}, words{0xcc000000, 0x18000000}, words{0xcc004000, 0x18000000}),
	},
	scaled(0xcc350000, 0),
	scaled(0xcc3a0000, 0x100),
	// The other half of each dual seed is a move.
	{name: "dualX", opcode: at(0, 22, 4), seeds: []words{{0xc8100000}}, fields: []field{vector("Dst", 1, 24, "SlotDst"), vsrc0, vsrc1}},
	{name: "dualY", opcode: at(0, 17, 5), seeds: []words{{0xca000000, 0x01000000}}, fields: []field{
		{"Dst", 1, 17, 7, "otherParityField", "SlotDst"}, source("Src0", 1, 0, "SlotSrc0"), vector("Src1", 1, 9, "SlotSrc1"),
	}},
	{name: "dual3X", opcode: at(0, 18, 6), seeds: []words{{0xcf008000}}, fields: []field{
		vector("Dst", 2, 0, "SlotDst"), vsrc0, vector("Src1", 1, 16, "SlotSrc1"), vector("Src2", 1, 24, "SlotSrc2"),
	}},
	{name: "dual3Y", opcode: at(0, 12, 6), seeds: []words{{0xcf200000}}, fields: []field{
		vector("Dst", 2, 24, "SlotDst"), source("Src0", 1, 0, "SlotSrc0"), vector("Src1", 2, 8, "SlotSrc1"), vector("Src2", 2, 16, "SlotSrc2"),
	}},
	{name: "DS", opcode: at(0, 18, 8), seeds: []words{{0xd8000000}}, fields: []field{
		vector("Dst", 1, 24, "SlotDst"), vector("VAddr", 1, 0, "SlotSrc0"), vector("Data0", 1, 8, "SlotSrc1"), vector("Data1", 1, 16, "SlotSrc2"),
	}},
	flat("Flat", 0xec000000),
	flat("Scratch", 0xed000000),
	flat("Global", 0xee000000),
	{name: "Buffer", opcode: at(0, 14, 8), seeds: []words{{0xc4000000, 0x40800000}, {0xc4000000}}, fields: []field{
		vector("Dst", 1, 0, "SlotDst"), vector("VAddr", 2, 0, "SlotSrc0"), scalar("SAddr", 1, 9, 7), scalar("SOffset", 0, 0, 7),
	}},
	{name: "Tensor", opcode: at(0, 14, 8), seeds: []words{{0xd0400001, 0x7c000000}}, fields: []field{
		scalar("Src0", 2, 0, 7), scalar("Src1", 2, 8, 7), scalar("Src2", 2, 16, 7), scalar("Src3", 2, 24, 7),
	}},
}
