package reduce

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/lazy"
)

// A body is a function, with the padding that follows it, which may be a sled.
type body struct {
	name string
	addr isa.Addr
	code []byte
}

func bodiesOf(f *codeobj.File) (bodies []body) {
	for i := range f.Sections {
		s := &f.Sections[i]
		if !s.Executable() || len(s.Data) == 0 {
			continue
		}
		starts := []body{{addr: s.Addr}}
		for _, fn := range f.Functions {
			switch last := &starts[len(starts)-1]; {
			case fn.Section.Index != s.Index || fn.Addr-s.Addr >= isa.Addr(len(s.Data)):
			case fn.Addr > last.addr:
				starts = append(starts, body{name: fn.Name, addr: fn.Addr})
			case last.name == "":
				last.name = fn.Name
			}
		}
		end := isa.Addr(len(s.Data))
		for j, b := range slices.Backward(starts) {
			code := s.Data[b.addr-s.Addr : end]
			if j+1 < len(starts) {
				code = withoutAlignment(code)
			}
			starts[j].code, end = code, b.addr-s.Addr
		}
		bodies = append(bodies, starts...)
	}
	return bodies
}

// withoutAlignment drops the s_nop after a last s_endpgm that aligning the next kernel puts back.
func withoutAlignment(code []byte) []byte {
	const alignment = 256
	nop, rest := isa.Nop(0).Append(nil), code
	for bytes.HasSuffix(rest, nop) {
		rest = rest[:len(rest)-len(nop)]
	}
	onlyAligns := len(code)%alignment == 0 && len(code)-len(rest) < alignment
	if onlyAligns && bytes.HasSuffix(rest, isa.Encode(isa.S_ENDPGM).Append(nil)) {
		return rest
	}
	return code
}

func (b body) holds(addr isa.Addr) bool { return addr >= b.addr && addr-b.addr < isa.Addr(len(b.code)) }

func (b body) instructions() (all []isa.Inst) {
	for at := 0; at+4 <= len(b.code); {
		in, _ := isa.Decode(b.code[at:], b.addr+isa.Addr(at))
		if in.Size == 0 { // cut short by the end
			in = isa.Inst{Addr: in.Addr, Op: isa.Unknown, Size: 4, Words: [4]uint32{binary.LittleEndian.Uint32(b.code[at:])}}
		}
		all, at = append(all, in), at+int(in.Size)
	}
	return all
}

// lift turns an object into bare instructions, each function a kernel. spell
// gives, for each instruction, text that assembles to it.
func lift(f *codeobj.File, spell func([]isa.Inst) (spellings, error)) (p program, err error) {
	bodies := bodiesOf(f)
	code := make([][]isa.Inst, len(bodies))
	for i, b := range bodies {
		code[i] = b.instructions()
	}
	texts, err := spell(slices.Concat(code...))
	if err != nil {
		return nil, err
	}
	kernels := map[string]codeobj.Kernel{}
	for _, k := range f.Kernels {
		kernels[k.Name] = k
	}
	// An object's names and metadata must not become statements.
	plain, named := regexp.MustCompile(`^[A-Za-z_]\w*$`), map[string]bool{"kernel": true}
	for i, b := range bodies {
		if plain.MatchString(b.name) && !named[b.name] {
			p, named[b.name] = append(p, line{kind: name, kernel: i, text: ".kernel " + b.name}), true
		}
		if k, ok := kernels[b.name]; ok {
			for _, text := range settings(k) {
				p = append(p, line{kind: setting, kernel: i, text: text})
			}
		}
		p = append(p, liftBody(bodies, i, code[i], texts)...)
	}
	numberBlocks(p)
	return p, nil
}

var plainMetadata = lazy.Regexp(`^\.\w+: (\w[\w ]*|\[[\w, ]+\])$`)

func settings(k codeobj.Kernel) (lines []string) {
	vgprs := uint64(k.Descriptor.VGPRs())
	// The descriptor rounds the count up, and the metadata has the exact one.
	exact, stated := k.Metadata.Get(".vgpr_count").Uint()
	roundsToIt := exact <= vgprs && exact+uint64(k.Descriptor.VGPRGranule()) > vgprs
	if stated && roundsToIt {
		vgprs = exact
	}
	lines = append(lines, fmt.Sprint(".amdhsa_next_free_vgpr ", vgprs))
	for _, field := range []codeobj.Field{codeobj.GroupSegmentSize, codeobj.PrivateSegmentSize, codeobj.KernargSize, codeobj.PrefetchSize} {
		if n := k.Descriptor.Get(field); n != 0 {
			lines = append(lines, fmt.Sprintf(".amdhsa_%v %d", field, n))
		}
	}
	for key, value := range k.Metadata.Fields() {
		// The assembler's wrapping derives these from the name and the descriptor.
		isSegmentSize := strings.HasSuffix(key, "_size") && strings.Contains(key, "_segment_")
		derived := isSegmentSize || slices.Contains([]string{".name", ".symbol", ".vgpr_count", ".args"}, key)
		if text := fmt.Sprintf("%s: %v", key, value); !derived && plainMetadata().MatchString(text) {
			lines = append(lines, ".metadata "+text)
		}
	}
	return lines
}

func liftBody(bodies []body, index int, code []isa.Inst, texts spellings) program {
	b, p := bodies[index], make(program, len(code))
	var computed isa.PCRel // the last address that was computed from the PC
	for i, in := range code {
		p[i] = line{kind: instruction, kernel: index, text: texts.of(in), addr: in.Addr, size: int(in.Size), endsBlock: in.Flow() != isa.Next}
		if in.Op == isa.S_GET_PC_I64 {
			computed, _ = isa.MatchPCRel(b.code[in.Addr-b.addr:], in.Addr)
		}
		// base is the address from which the distance to the target counts.
		target, direct := in.Target()
		base := in.End()
		if !direct {
			if in.Addr >= computed.End {
				continue
			}
			target, base = computed.Value, computed.Start+4
		}
		to, found := locate(bodies, index, target)
		isBranch := direct && in.Size == 4 && in.Op != isa.S_ADD_PC_I64
		distanceIsLiteral := in.Size > 4 && in.Words[1] == uint32(target-base)
		switch {
		case found && isBranch:
			p[i].text, p[i].places = branchText(in), []place{to}
		case found && distanceIsLiteral:
			p[i].text, p[i].places = distanceText(in), []place{to, {index, base}}
		}
	}
	return p
}

// locate finds the body that holds an address. It looks in the one at index
// first, since the sections of an object that is not linked share addresses.
func locate(bodies []body, index int, addr isa.Addr) (place, bool) {
	if !bodies[index].holds(addr) {
		after := sort.Search(len(bodies), func(i int) bool { return bodies[i].addr > addr })
		index = max(after-1, 0)
	}
	return place{index, addr}, bodies[index].holds(addr)
}

// branchText has a verb in place of the branch's last operand.
func branchText(in isa.Inst) string {
	text := in.String()
	return text[:strings.LastIndexByte(text, ' ')+1] + "%s"
}

// distanceText spells an instruction in raw words, with the difference of two verbs for its literal.
func distanceText(in isa.Inst) string {
	directive := ".long"
	if literalSize := in.Size - 4; literalSize == 8 {
		directive = ".quad"
	}
	return fmt.Sprintf(".long %#08x\n%s %%s - %%s // %v", in.Words[0], directive, in.Op)
}

// numberBlocks starts a block at each kernel, at each label and after each jump.
func numberBlocks(p program) {
	targets := p.targets()
	for i := 1; i < len(p); i++ {
		before, l := p[i-1], &p[i]
		_, isTarget := slices.BinarySearchFunc(targets, place{l.kernel, l.addr}, comparePlaces)
		startsCode := before.hasAddress() != l.hasAddress()
		hasLabel := isTarget && l.hasAddress()
		l.block = before.block
		if before.kernel != l.kernel || startsCode || before.endsBlock || hasLabel {
			l.block++
		}
	}
}
