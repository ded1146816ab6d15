package reduce

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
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
	if len(code)%alignment == 0 && len(code)-len(rest) < alignment && bytes.HasSuffix(rest, isa.Encode(isa.S_ENDPGM).Append(nil)) {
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

var plainMetadata = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.\w+: (\w[\w ]*|\[[\w, ]+\])$`) })

func settings(k codeobj.Kernel) (lines []string) {
	vgprs := uint64(k.Descriptor.VGPRs())
	if n, ok := k.Metadata.Get(".vgpr_count").Uint(); ok && n <= vgprs && n+uint64(k.Descriptor.VGPRGranule()) > vgprs {
		vgprs = n
	}
	lines = append(lines, fmt.Sprint(".amdhsa_next_free_vgpr ", vgprs))
	for _, field := range []codeobj.Field{codeobj.GroupSegmentSize, codeobj.PrivateSegmentSize, codeobj.KernargSize, codeobj.PrefetchSize} {
		if n := k.Descriptor.Get(field); n != 0 {
			lines = append(lines, fmt.Sprintf(".amdhsa_%v %d", field, n))
		}
	}
	for key, value := range k.Metadata.Fields() {
		// The others follow from the descriptor.
		derived := strings.HasSuffix(key, "_size") && strings.Contains(key, "_segment_") || slices.Contains([]string{".name", ".symbol", ".vgpr_count", ".args"}, key)
		if text := fmt.Sprintf("%s: %v", key, value); !derived && plainMetadata().MatchString(text) {
			lines = append(lines, ".metadata "+text)
		}
	}
	return lines
}

func liftBody(bodies []body, index int, code []isa.Inst, texts spellings) program {
	locate := func(addr isa.Addr) (place, bool) {
		i := index // in an object that is not linked, sections share addresses
		if !bodies[i].holds(addr) {
			i = max(sort.Search(len(bodies), func(i int) bool { return bodies[i].addr > addr })-1, 0)
		}
		return place{i, addr}, bodies[i].holds(addr)
	}
	b, p := bodies[index], make(program, len(code))
	var computed isa.PCRel
	for i, in := range code {
		l := &p[i]
		*l = line{kind: instruction, kernel: index, text: texts.of(in), addr: in.Addr, size: int(in.Size), endsBlock: in.Flow() != isa.Next}
		if in.Op == isa.S_GET_PC_I64 {
			computed, _ = isa.MatchPCRel(b.code[in.Addr-b.addr:], in.Addr)
		}
		target, direct := in.Target()
		base := in.End()
		if !direct {
			target, base = computed.Value, computed.Start+4
		}
		switch to, ok := locate(target); {
		case !ok || !direct && in.Addr >= computed.End:
		case direct && in.Size == 4 && in.Op != isa.S_ADD_PC_I64:
			text := in.String()
			l.text, l.places = text[:strings.LastIndexByte(text, ' ')+1]+"%s", []place{to}
		case in.Size > 4 && in.Words[1] == uint32(target-base): // the distance is a literal
			l.text = fmt.Sprintf(".long %#08x\n%s %%s - %%s // %v", in.Words[0], map[bool]string{false: ".long", true: ".quad"}[in.Size == 12], in.Op)
			l.places = []place{to, {index, base}}
		}
	}
	return p
}

// numberBlocks starts a block at each kernel, at each label and after each jump.
func numberBlocks(p program) {
	targets := p.targets()
	for i := 1; i < len(p); i++ {
		before, l := p[i-1], &p[i]
		_, labelled := slices.BinarySearchFunc(targets, place{l.kernel, l.addr}, comparePlaces)
		if l.block = before.block; before.kernel != l.kernel || before.hasAddress() != l.hasAddress() || before.endsBlock || labelled && l.hasAddress() {
			l.block++
		}
	}
}
