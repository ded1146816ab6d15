package main

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An opcode is a row of the table.
type opcode struct {
	family           *family
	number           uint32
	mnemonic, suffix string
	seed             words
	text             string // the seed's operands
	args             []arg
	traits           []string
}

// An arg is a field that an opcode uses.
type arg struct {
	field
	position int // in the assembly syntax
	width    int
	typ      string
	flags    []string
}

// marker is a register number that no seed holds and any tuple may start at.
const marker = 64

var (
	printedMarker  = regexp.MustCompile(`\b([sv])(?:64(\.l)?\b|\[64:(\d+)\])`)
	internalMarker = regexp.MustCompile(`Reg:[SV]GPR64[_>]`)
)

// inlineOne is the source code of 1.0, whose value gives an operand's type away.
const inlineOne = 242

var typeOfOne = [][2]string{{"Imm:15360>", "F16"}, {"Imm:16256>", "BF16"}, {"Imm:4607182418800017408>", "B64"}}

func explore(mc disassembler, f *family) ([]*opcode, error) {
	ops, err := findOpcodes(mc, f)
	if err != nil {
		return nil, err
	}
	var questions []words
	for _, op := range ops {
		for _, fl := range f.fields {
			for _, value := range probeValues(fl) {
				questions = append(questions, fl.set(op.seed, value))
			}
		}
	}
	answers, err := mc.ask(questions)
	if err != nil {
		return nil, err
	}
	for _, op := range ops {
		for _, fl := range f.fields {
			n := len(probeValues(fl))
			op.learn(fl, answers[:n])
			answers = answers[n:]
		}
		slices.SortStableFunc(op.args, func(a, b arg) int { return a.position - b.position })
	}
	return ops, nil
}

func findOpcodes(mc disassembler, f *family) ([]*opcode, error) {
	var questions []words
	for number := range cmp.Or(f.limit, 1<<f.opcode.bits) {
		for _, seed := range f.seeds {
			questions = append(questions, f.opcode.set(seed, number))
		}
	}
	answers, err := mc.ask(questions)
	if err != nil {
		return nil, err
	}
	var ops []*opcode
	for i := 0; i < len(answers); i += len(f.seeds) {
		valid := slices.IndexFunc(answers[i:i+len(f.seeds)], func(a answer) bool {
			lonePrefix := f.name == "VOP3PX2" && strings.HasPrefix(a.mnemonic, "v_wmma_ld_scale")
			return a.mnemonic != "" && !strings.Contains(a.operands, "/*") && !lonePrefix
		})
		if valid < 0 {
			continue
		}
		a := f.own(answers[i+valid])
		op := &opcode{family: f, number: f.offset + uint32(i/len(f.seeds)), seed: questions[i+valid], text: a.operands}
		op.mnemonic = strings.TrimSuffix(strings.TrimSuffix(a.mnemonic, "_e32"), "_e64")
		op.suffix = a.mnemonic[len(op.mnemonic):]
		ops = append(ops, op)
	}
	return ops, nil
}

// own drops the half of a dual instruction that f is not about.
func (f *family) own(a answer) answer {
	x, y, dual := strings.Cut(a.operands, " :: ")
	if a.operands = x; dual && strings.HasSuffix(f.name, "Y") {
		a.mnemonic, a.operands, _ = strings.Cut(y, " ")
	}
	return a
}

// probeValues returns the marker as f would hold it, and 1.0 last if f can hold that.
func probeValues(f field) []uint32 {
	switch {
	case f.class == "pairField" || f.class == "otherParityField":
		return []uint32{marker / 2}
	case f.bits == 9:
		return []uint32{256 + marker, marker, inlineOne}
	case f.class == "sourceField" && f.bits == 8:
		return []uint32{marker, inlineOne}
	}
	return []uint32{marker}
}

// learn adds f to op's arguments if the marker shows in one of the answers.
func (op *opcode) learn(f field, answers []answer) {
	for _, a := range answers {
		text := op.family.own(a).operands
		m := printedMarker.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		found := arg{field: f, position: strings.Count(text[:strings.Index(text, m[0])], ","), width: 1, typ: "B32"}
		if last, err := strconv.Atoi(m[3]); err == nil {
			found.width = last - marker + 1
		}
		if m[1] == "s" && f.class == "vectorField" {
			found.class, found.slot, found.bits = "sourceField", "NoSlot", 7
		}
		if m[2] != "" {
			found.flags = append(found.flags, "half")
		}
		if len(internalMarker.FindAllString(a.internal, 2)) == 2 {
			found.flags = append(found.flags, "tied")
		}
		for _, t := range typeOfOne {
			if strings.Contains(answers[len(answers)-1].internal, t[0]) {
				found.typ = t[1]
			}
		}
		op.args = append(op.args, found)
		return
	}
}
