package builtin_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// e5m3Value defines the format, for every code but NaN.
func e5m3Value(code int) float64 {
	exponent, mantissa := code>>3, float64(code&7)
	if exponent == 0 {
		return math.Ldexp(mantissa/8, -14)
	}
	return math.Ldexp(1+mantissa/8, exponent-15)
}

// e5m3Floor returns the last code whose value is at most x, or 0.
func e5m3Floor(x float64) int {
	return max(0, sort.Search(0xff, func(code int) bool { return e5m3Value(code) > x })-1)
}

func e5m3Nearest(bits uint32) uint32 {
	x := float64(math.Float32frombits(bits))
	if math.IsNaN(x) {
		return 0xff
	}
	code := e5m3Floor(x)
	if middle := (e5m3Value(code) + e5m3Value(code+1)) / 2; code < 0xfe && (x > middle || x == middle && code%2 == 1) {
		code++
	}
	return uint32(code)
}

func e5m3Stochastic(bits, noise uint32) uint32 {
	x := float64(math.Float32frombits(bits))
	if math.IsNaN(x) || x <= 0 || x >= e5m3Value(0xfe) {
		return e5m3Nearest(bits)
	}
	return uint32(e5m3Floor(float64(math.Float32frombits(bits + noise>>12))))
}

// floatSamples has every code's value, every tie, their neighbours, the special values and seeded ones.
func floatSamples(rng *rand.Rand) []uint32 {
	samples := []uint32{1, 0x007fffff, 0x00800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc00000, 0x7fffffff}
	for code := range 0x100 {
		for _, x := range []float64{e5m3Value(code), (e5m3Value(code) + e5m3Value(code+1)) / 2} {
			bits := math.Float32bits(float32(x))
			samples = append(samples, bits-1, bits, bits+1)
		}
	}
	for _, bits := range samples {
		samples = append(samples, bits^1<<31)
	}
	for range effort(300) {
		samples = append(samples, rng.Uint32(), (105+rng.Uint32N(42))<<23|rng.Uint32N(1<<23))
	}
	return samples
}

// An emulation is one instruction, and the code that replaces it.
type emulation struct {
	original isa.Inst
	mode     isa.Mode
	body     []isa.Inst
}

// emulations rewrites each instruction, with no bank and with a different one in each slot.
func emulations(t *testing.T, texts ...string) []emulation {
	t.Helper()
	var source strings.Builder
	for i, text := range texts {
		for _, mode := range []int{0, 0x9c} {
			fmt.Fprintf(&source, ".kernel k%d_%d; s_set_vgpr_msb %[2]d; %s;", i, mode, text)
		}
	}
	object := assemble(t, source.String())
	in, out := parse(t, object), rewrite(t, request(object, 0))
	var list []emulation
	for _, k := range in.Kernels {
		before, _ := trace(t, in, k.Entry)
		after, _ := trace(t, out, k.Entry)
		list = append(list, emulation{before[1], before[0].NextMode(0), after[1:]})
	}
	return list
}

func (e emulation) reg(r isa.Role) isa.Reg { return e.original.Operand(r, e.mode).Reg }

// lanes returns how many samples one run can take: a scalar source is the same for all lanes.
func (e emulation) lanes() int {
	if e.original.Operand(isa.Src0, e.mode).IsVGPR() {
		return machine.NumLanes
	}
	return 1
}

// store puts bits in a source, if that is a register.
func (e emulation) store(m *machine.Machine, r isa.Role, lane int, bits uint32) {
	switch o := e.original.Operand(r, e.mode); {
	case o.IsVGPR():
		m.Vector(o.Reg)[lane] = bits
	case o.Kind == isa.Register:
		m.SetScalar(o.Reg, bits)
	}
}

func (e emulation) load(m *machine.Machine, r isa.Role, lane int) uint32 {
	o := e.original.Operand(r, e.mode)
	bits := uint32(o.Value)
	if o.IsVGPR() {
		bits = m.Vector(o.Reg)[lane]
	} else if o.Kind == isa.Register {
		bits = m.Scalar(o.Reg)
	}
	if o.Abs {
		bits &^= 1 << 31
	}
	if o.Neg {
		bits ^= 1 << 31
	}
	return bits
}

// start returns a machine with random registers and all lanes on, and the body's steps.
func (e emulation) start(t *testing.T) (*machine.Machine, []machine.Step) {
	t.Helper()
	steps, err := machine.CompileAll(e.body, e.mode)
	if err != nil {
		t.Fatal(err)
	}
	m := new(machine.Machine)
	m.Reset(1, machine.Random)
	m.SetScalar(isa.ExecLo, math.MaxUint32)
	return m, steps
}

// check runs the body on each pair of samples, and compares the destination with want's.
func (e emulation) check(t *testing.T, samples []uint32, want func(a, b, old uint32) uint32) {
	t.Helper()
	m, steps := e.start(t)
	rng := rand.New(rand.NewPCG(5, 3))
	// A scalar source takes a run for each sample, and the arithmetic is that of a vector one.
	if e.lanes() == 1 {
		samples = slices.Clone(samples)
		rng.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
		samples = sample(256, samples)
	}
	for batch := range slices.Chunk(samples, e.lanes()) {
		for lane, bits := range batch {
			e.store(m, isa.Src1, lane, []uint32{samples[rng.IntN(len(samples))], rng.Uint32(), 0, math.MaxUint32}[rng.IntN(4)])
			e.store(m, isa.Src0, lane, bits)
		}
		var a, b, old [machine.NumLanes]uint32
		for lane := range batch {
			a[lane], b[lane], old[lane] = e.load(m, isa.Src0, lane), e.load(m, isa.Src1, lane), m.Vector(e.reg(isa.Dst))[lane]
		}
		m.Run(steps...)
		for i := range batch {
			if got, wanted := m.Vector(e.reg(isa.Dst))[i], want(a[i], b[i], old[i]); got != wanted {
				t.Fatalf("%v in mode %v on %#x and %#x over %#x gives %#x, want %#x", e.original, e.mode, a[i], b[i], old[i], got, wanted)
			}
		}
	}
}

func TestPackE5M3(t *testing.T) {
	t.Parallel()
	samples := floatSamples(rand.New(rand.NewPCG(1, 1)))
	for _, e := range emulations(t,
		"v_cvt_pk_fp8_f32 v0, v1, v2 clamp",
		"v_cvt_pk_fp8_f32 v1, -v1, |v1| op_sel:[0,0,1] clamp",
		"v_cvt_pk_fp8_f32 v0, -|s3|, 0x47123456 clamp",
		"v_cvt_pk_fp8_f32 v0, 0.5, vcc_lo op_sel:[0,0,1] clamp",
	) {
		shift := 16 * (e.original.OpSel() >> 3)
		e.check(t, samples, func(a, b, old uint32) uint32 {
			return old&^(0xffff<<shift) | (e5m3Nearest(a)|e5m3Nearest(b)<<8)<<shift
		})
	}
}

func TestStochasticE5M3(t *testing.T) {
	t.Parallel()
	samples := floatSamples(rand.New(rand.NewPCG(2, 2)))
	for _, e := range emulations(t,
		"v_cvt_sr_fp8_f32 v0, v1, v2 clamp",
		"v_cvt_sr_fp8_f32 v2, -v1, v2 byte_sel:1 clamp",
		"v_cvt_sr_fp8_f32 v1, |v1|, s2 byte_sel:2 clamp",
		"v_cvt_sr_fp8_f32 v0, s1, 0x89abcdef byte_sel:3 clamp",
	) {
		sel, _ := e.original.ByteSel()
		e.check(t, samples, func(a, noise, old uint32) uint32 { return old&^(0xff<<(8*sel)) | e5m3Stochastic(a, noise)<<(8*sel) })
	}
}

func TestUnpackE5M3(t *testing.T) {
	t.Parallel()
	for _, e := range emulations(t,
		"v_cvt_f32_fp8 v0, v1 clamp",
		"v_cvt_f32_fp8 v1, v1 byte_sel:1 clamp",
		"v_cvt_f32_fp8 v0, s1 byte_sel:2 clamp",
		"v_cvt_f32_fp8 v0, v1 byte_sel:3 clamp",
	) {
		sel, _ := e.original.ByteSel()
		var samples []uint32
		for code := range uint32(0x100) {
			samples = append(samples, code<<(8*sel), ^(code << (8 * sel)))
		}
		e.check(t, samples, func(a, _, _ uint32) uint32 {
			if code := int(a >> (8 * sel) & 0xff); code != 0xff {
				return math.Float32bits(float32(e5m3Value(code)))
			}
			return 0x7fc00000
		})
	}
}

func TestAddTID(t *testing.T) {
	t.Parallel()
	for _, e := range emulations(t, "ds_load_addtid_b32 v5 offset:128", "ds_store_addtid_b32 v5 offset:65532") {
		for _, m0 := range []uint32{0, 0xfffc, 0x10000, 0x4fff0, 0xfffffff0} {
			m, steps := e.start(t)
			m.SetScalar(isa.M0, m0)
			m.Run(steps...)
			if len(m.Log()) != machine.NumLanes {
				t.Fatalf("%v makes %d accesses", e.original, len(m.Log()))
			}
			for lane, access := range m.Log() {
				if want := uint64((m0+4*uint32(lane))%(1<<20)) + uint64(e.original.Offset()); access.Address != want {
					t.Fatalf("%v, lane %d, m0 %#x: the address is %#x, want %#x", e.original, lane, m0, access.Address, want)
				}
			}
		}
	}
}
