package machine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// The tests in this file compile C for gfx1250 and for the host, and run both on the same inputs.

// A lowered is one C source, compiled both ways.
type lowered struct {
	device *codeobj.File
	host   string
}

func lower(t *testing.T, source string, flags ...string) lowered {
	t.Helper()
	flags = append(flags, "-w", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-I", testkit.Repo("internal/amdgpu/machine/testdata"))
	object := testkit.Compile(t, "f.c", source, append(flags, "-O2", "-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP")...)
	device, err := codeobj.Parse(object)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	host := filepath.Join(dir, "host")
	command(t, nil, testkit.Tool(t, "clang"), append(flags, "-fexcess-precision=16", "-c", testkit.Write(t, dir, "f.c", source), "-o", host+".o")...)
	command(t, nil, "cc", host+".o", "-lm", "-o", host)
	return lowered{device, host}
}

func command(t *testing.T, stdin []byte, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return out
}

// A function is device code that ends in a return.
type function struct {
	code  []isa.Inst
	steps []Step
}

func (l lowered) function(t *testing.T, name string) (f function) {
	t.Helper()
	text := l.device.Section(".text")
	for symbol := range l.device.AllSymbols {
		if symbol.Name != name || f.code != nil {
			continue
		}
		for at := symbol.Value; at < symbol.Value+isa.Addr(symbol.Size); {
			in, _ := isa.Decode(text.Data[at-text.Addr:], at)
			f.code, at = append(f.code, in), in.End()
			step, err := Compile(in, 0)
			// LLVM starts functions by setting a bit of MODE that concerns only the replay of accesses.
			if err != nil && in.Flow() == isa.Next && in.Op != isa.S_SETREG_IMM32_B32 {
				t.Errorf("%s: %v", name, err)
			}
			f.steps = append(f.steps, step)
		}
	}
	return f
}

func (f function) run(m *Machine) {
	for i := 0; f.code[i].Op != isa.S_SET_PC_I64; i++ {
		if taken, _ := m.Taken(f.code[i]); taken {
			target, _ := f.code[i].Target()
			i = slices.IndexFunc(f.code, func(in isa.Inst) bool { return in.Addr == target }) - 1
		} else if f.steps[i].run != nil {
			m.Run(f.steps[i])
		}
	}
}

func (f function) String() string {
	var text strings.Builder
	for _, in := range f.code {
		fmt.Fprintln(&text, "\t", in)
	}
	return text.String()
}

// expressions are in a, b and c of each of the types T. A prefix gives the result another type.
var expressions = []struct{ types, list string }{
	{"u16 i16 u32 i32 u64 i64 u16x2 i16x2", `a + b; a - b; a * b + c; a >> (b & (T)(BITS - 1)); MIN(a, b); MAX(MAX(a, b), c);
		OP(add_sat, a, b); OP(sub_sat, a, b); MAX(a, (T)-3) * (T)77`},
	{"u16 u32 u64 u16x2", `a << (b & (T)(BITS - 1)); a & ~b; (a | b) ^ ~c; (a & b) | (c & ~a); OP(popcount, a); OP(bitreverse, a)`},
	{"i16 u16 i32 u32 i64 u64", `a < b ? c : a; u32: (a >= b) + 2 * (a != c); MAX(MIN(a, b), MIN(MAX(a, b), c)); a / 7`},
	{"u32 u64", `~(a & b); ~(a | b); a | ~b; __builtin_clzg(a, -1); __builtin_ctzg(a, -1); a >> 5 & 0x1ff; (a << 3) + b; a + b + c;
		a + 0x123456789abc; a | (T)1 << b % BITS; a >> b % BITS & 1 ? b : c; (((T)1 << a % BITS) - 1) << b % BITS`},
	{"i32 i64", `OP(abs, a); (T)(i8)a + (i16)b; a << 7 >> 20; a - 0x7fff0000; a < -70000 ? b : 0x4321`},
	{"u32", `__builtin_rotateright32(a, b); __builtin_bswap32(a); (a ^ b) + c; (a + b) << c % 32; a << b % 32 | c;
		(a & 0xffffff) * (b & 0xffffff) + c; u64: (u64)a * b + c; (u64)a * b >> 32; MAX(a, b) - MIN(a, b) + c; a >> 16 | b << 16;
		a & 0xffff | b & 0xffff0000; MIN(OP(add_sat, a, b), c); a + b + (a + c < a); f32: a >> 8 & 255; f32: a; f64: a`},
	{"i32", `(a << 8 >> 8) * (b << 8 >> 8) + c; i64: (i64)a * b + c; (i64)a * b >> 32; OP(abs, a - b); MAX(OP(add_sat, a, b), c);
		MIN(MAX(a, b), c); f32: a; f64: a; (i16)a * (i16)b + c`},
	{"u8x4", `a.wzxy; __builtin_shufflevector(a, b, 0, 5, 2, 7); a + b;
		u32: (u32)a.x * b.x + (u32)a.y * b.y + (u32)a.z * b.z + (u32)a.w * b.w + c.x`},
	{"u16x2 f16x2 f32x2", `a.yx + b; a.xx * b.yy; a - b.yx`},
	{"i16 u16", `f16: a`},
	{"f16 f32 f64 f16x2 f32x2", `a + b; a * b; -a * (T)0.5 - OP(abs, b); OP(floor, a); OP(ceil, a); OP(trunc, a); OP(rint, a);
		OP(minimum, a, b); OP(maximum, OP(maximum, a, b), c); a * (T)1.234 + (T)4`},
	{"f32 f64 f32x2", `OP(fma, a, b, c); OP(fma, -a, (T)1.7, c); OP(fma, a, b, (T)-9.5)`},
	{"f16 f32 f64", `a < b ? a : c; u32: (a == b) + 2 * !(a >= c) + 4 * __builtin_isunordered(b, c) + 8 * __builtin_islessgreater(a, c);
		u32: __builtin_isfpclass(a, 0x10b) + 2 * __builtin_isfpclass(b, 0x2d4); i32: OP(abs, a) < 30000 ? a : 0; u32: a > 0 && a < 60000 ? a : 0`},
	{"f32", `f16: a; f64: a; __builtin_ldexpf(a, FROM_BITS(i32, B)); f16x2: (f16x2){a, b}`},
	{"f64", `f32: a; __builtin_ldexp(a, FROM_BITS(i32, B))`},
	{"f16x2", `f32: a.y; f32: __builtin_fmaf(a.y, -b.x, c.y); f32: __builtin_fmaf(a.x, FROM_BITS(f32, B), 2); (f16x2){a.y, -b.x}`},
}

type expression struct{ text, operands, result string }

func allExpressions() (all []expression) {
	typed := regexp.MustCompile(`^(\w+): (.*)`)
	for _, group := range expressions {
		for operands := range strings.FieldsSeq(group.types) {
			for text := range strings.SplitSeq(group.list, ";") {
				e := expression{strings.TrimSpace(text), operands, operands}
				if parts := typed.FindStringSubmatch(e.text); parts != nil {
					e.result, e.text = parts[1], parts[2]
				}
				all = append(all, e)
			}
		}
	}
	return all
}

// elementOf returns the format of a type's elements.
func elementOf(typ string) format {
	name, _, _ := strings.Cut(typ, "x")
	return formatsByName[name]
}

// expressionSource has a function vN for each expression, and a function sN that works in the scalar unit if it can.
func expressionSource(all []expression) string {
	var source, names strings.Builder
	source.WriteString("#include \"types.h\"\n")
	for i, e := range all {
		fmt.Fprintf(&source, `u64 v%[1]d(u64 A, u64 B, u64 C) {
			typedef %[2]s T; enum { BITS = %[3]d };
			T a = FROM_BITS(T, A), b = FROM_BITS(T, B), c = FROM_BITS(T, C);
			return TO_BITS(%[4]s, (%[5]s));
		}
		u64 s%[1]d(u64 A, u64 B, u64 C) { return v%[1]d(UNIFORM(A), UNIFORM(B), UNIFORM(C)); }
		`, i, e.operands, elementOf(e.operands).bits, e.result, e.text)
		fmt.Fprintf(&names, "v%d, ", i)
	}
	fmt.Fprintf(&source, `
	#ifndef __AMDGCN__
	int main(void) {
		u64 (*functions[])(u64, u64, u64) = {%s}, in[3], out[%d];
		while (read(0, in, sizeof in) > 0) {
			for (u64 f = 0; f < sizeof out / 8; f++) out[f] = functions[f](in[0], in[1], in[2]);
			write(1, out, sizeof out);
		}
	}
	#endif
	`, &names, len(all))
	return source.String()
}

// sameValue takes any NaN for any other, in each element of a result.
func sameValue(f format, got, want uint64) bool {
	for at := uint8(0); at < 64; at += f.bits {
		a, b := got>>at&lowBits(f.bits), want>>at&lowBits(f.bits)
		bothNaN := f.isFloat() && math.IsNaN(f.float(a)) && math.IsNaN(f.float(b))
		if a != b && !bothNaN {
			return false
		}
	}
	return true
}

// someInputs returns three operands for each of n trials.
func someInputs(n int) [][3]uint64 {
	inputs, m := make([][3]uint64, n), new(Machine)
	for i := range inputs {
		m.Reset(uint64(i), Values(min(i%4, 1)))
		for k := range inputs[i] {
			inputs[i][k] = m.pair(isa.Reg(2*k), 0)
		}
	}
	return inputs
}

func (m *Machine) pair(r isa.Reg, lane int) uint64 {
	return uint64(m.Lane(r, lane)) | uint64(m.Lane(r+1, lane))<<32
}

func fillPair(m *Machine, r isa.Reg, value func(lane int) uint64) {
	fill(m, r, func(lane int) uint32 { return uint32(value(lane)) })
	fill(m, r+1, func(lane int) uint32 { return uint32(value(lane) >> 32) })
}

func TestLoweredExpressionsAgreeWithHost(t *testing.T) {
	t.Parallel()
	all, inputs := allExpressions(), someInputs(8*NumLanes)
	program := lower(t, expressionSource(all))
	stdin, _ := binary.Append(nil, binary.LittleEndian, inputs)
	fromHost := command(t, stdin, program.host)

	m, seen := new(Machine), map[string]bool{}
	for i, e := range all {
		// A vector function takes 32 inputs at a time, and a scalar one takes one.
		for prefix, atOnce := range map[string]int{"v": NumLanes, "s": 1} {
			f := program.function(t, fmt.Sprint(prefix, i))
			for _, in := range f.code {
				seen[in.Mnemonic()] = true
			}
			for n := range inputs {
				lane := n % atOnce
				if lane == 0 {
					reset(m, uint32(allLanes))
					for k := range 3 {
						fillPair(m, isa.Reg(2*k), func(lane int) uint64 { return inputs[n+lane%atOnce][k] })
					}
					f.run(m)
				}
				got, want := m.pair(isa.V0, lane), binary.LittleEndian.Uint64(fromHost[8*(n*len(all)+i):])
				if !sameValue(elementOf(e.result), got, want) {
					t.Errorf("%+v on %#x: got %#x, want %#x\n%v", e, inputs[n], got, want, f)
					break
				}
			}
		}
	}
	t.Logf("%d expressions, in %d mnemonics", len(all), len(seen))
}

func TestLoweredAccessesAgreeWithHost(t *testing.T) {
	t.Parallel()
	source := string(testkit.Read(t, "testdata/memory.c"))
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^FUNCTION\((\w+)\)`).FindAllStringSubmatch(source, -1) {
		names = append(names, match[1])
	}
	program := lower(t, source, "-DFUNCTIONS="+strings.Join(names, ","))

	// The global array lies across a multiple of 2^32, so that addresses carry.
	const globalBase, ldsBase, ldsSize, globalSize = 0x7_ffff_f000, 0x400, 8192, 8192 + 256
	m := new(Machine)
	arrays := func() []byte {
		data := make([]byte, globalSize+ldsSize)
		m.Peek(Global, 0, globalBase, data[:globalSize])
		m.Peek(LDS, 0, ldsBase, data[globalSize:])
		return data
	}
	for _, lanes := range []uint32{0xffffffff, 0x6d3c90e6} {
		reset(m, lanes)
		fromHost := command(t, binary.LittleEndian.AppendUint32(arrays(), lanes), program.host)
		for i, want := range slices.Collect(slices.Chunk(fromHost, globalSize+ldsSize)) {
			f := program.function(t, names[i])
			reset(m, lanes)
			const stackPointer = isa.S0 + 32
			m.SetScalar(stackPointer, 0x100)
			fillPair(m, 0, func(int) uint64 { return globalBase })
			fillPair(m, 2, func(int) uint64 { return ldsBase })
			fill(m, 4, func(lane int) uint32 { return uint32(lane) })
			f.run(m)
			if !bytes.Equal(arrays(), want) {
				t.Errorf("%s with EXEC %#x leaves other bytes than the host does\n%v", names[i], lanes, f)
			}
		}
	}
}
