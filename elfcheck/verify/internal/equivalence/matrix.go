package equivalence

import (
	"math"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// A WMMA on 8, 6 or 4 bits is modelled as a sum of terms:
//
//	D[i][j] = C[i][j] + the sum over blocks of term(block of A's row i, block of B's column j)
//
// A block is 16 values of k with their format and their scale. A term is zero if a block is, and
// otherwise a small whole number that depends on every bit of both. Floats add such numbers exactly,
// so any way to cut a WMMA by rows or by k gives the same bits, and nothing else does.

const (
	tileSize = 16
	// maxBlocks is the number of blocks in the largest k, 128.
	maxBlocks = 8
	// neutralScale is 1.0 in the first format of scales, E8M0.
	neutralScale = 0x7f
	largestF16   = 65504
)

// A matrixLine is a WMMA that the model covers.
type matrixLine struct {
	// tiles counts the sets of 16 rows, and blocks those along k.
	tiles, blocks int
	// halves says that C and D hold two f16 in each register.
	halves bool
	a, b   factor
	c, d   isa.Operand
	// controls has the bits that the model gives no meaning: they only have to be kept.
	controls uint32
}

// A factor is A or B.
type factor struct {
	isa.Operand
	format isa.MatrixFormat
	scale  isa.Operand
	// blocksPerScale is 2, or 1 in a scale16 form.
	blocksPerScale int
	// upperScales says that the scales are in lanes 16 to 31.
	upperScales bool
	scaleFormat uint32
}

// newMatrixLine returns nil for any other instruction.
func newMatrixLine(in *isa.Inst, mode isa.Mode) *matrixLine {
	if !in.Op.IsMatrix() || !strings.HasPrefix(in.Mnemonic(), "v_wmma_") {
		return nil
	}
	name := in.Mnemonic()
	m := &matrixLine{
		tiles: 1, blocks: maxBlocks, halves: strings.HasPrefix(name, "v_wmma_f16_"),
		a: factor{Operand: in.Operand(isa.Src0, mode)}, b: factor{Operand: in.Operand(isa.Src1, mode)},
		c: in.Operand(isa.Src2, mode), d: in.Operand(isa.Dst, mode),
	}
	switch _, shape, _ := strings.Cut(name, "x16x"); {
	case shape == "128_f4":
		m.tiles, m.a.format, m.b.format = 2, isa.FP4, isa.FP4
	case shape == "128_f8f6f4":
		m.a.format, m.b.format = in.MatrixFormats()
	case strings.HasSuffix(shape, "p8") || strings.HasSuffix(shape, "f8"):
		if !m.readEightBitForm(in, strings.Split(shape, "_")) {
			return nil
		}
	default:
		return nil
	}
	if in.Clamp() {
		m.controls |= 1
	}
	if in.Family == isa.VOP3PX2 {
		m.readPrefix(in, mode)
	}
	if !m.isWellFormed() {
		return nil
	}
	return m
}

// readEightBitForm takes the k and the two formats from the end of a mnemonic, as in 64_fp8_bf8.
func (m *matrixLine) readEightBitForm(in *isa.Inst, parts []string) bool {
	formats := map[string]isa.MatrixFormat{"fp8": isa.FP8, "bf8": isa.BF8}
	m.blocks = map[string]int{"64": maxBlocks / 2, "128": maxBlocks}[parts[0]]
	m.a.format, m.b.format = formats[parts[1]], formats[parts[2]]
	const selectBits = 3 << 11 // The two bits above them ask for reuse.
	m.controls = in.Words[0] & selectBits
	return m.blocks != 0
}

func (m *matrixLine) readPrefix(in *isa.Inst, mode isa.Mode) {
	first, second := in.Words[0], in.Words[1]
	m.a.scale, m.a.upperScales, m.a.scaleFormat = in.Operand(isa.ScaleA, mode), first>>11&1 != 0, second>>29&3
	m.b.scale, m.b.upperScales, m.b.scaleFormat = in.Operand(isa.ScaleB, mode), second>>27&1 != 0, first>>8&3
	m.a.blocksPerScale, m.b.blocksPerScale = 2, 2
	if strings.Contains(in.Mnemonic(), "scale16") {
		m.a.blocksPerScale, m.b.blocksPerScale = 1, 1
	}
	const otherFirst, otherSecond = 1<<10 | 1<<12 | 1<<15, 1<<28 | 1<<31
	m.controls |= first&otherFirst | second&otherSecond
}

func (m *matrixLine) isWellFormed() bool {
	fits := func(o isa.Operand) bool { return o.IsVGPR() && int(o.Reg)+int(o.Width) <= isa.NumVGPRs }
	knownFormats := m.a.format <= isa.FP4 && m.b.format <= isa.FP4
	constantC := m.c.Kind == isa.Constant || m.c.Kind == isa.Literal
	return fits(m.a.Operand) && fits(m.b.Operand) && fits(m.d) && (fits(m.c) || constantC) && knownFormats
}

// isFactor reports whether a register is part of A or B.
func (m *matrixLine) isFactor(reg isa.Reg) bool {
	return m.a.Overlaps(reg.Operand()) || m.b.Overlaps(reg.Operand())
}

// run computes D. It overlooks what blind names.
func (m *matrixLine) run(w *machine.Machine, blind MatrixFault) {
	// A WMMA is defined only with every lane enabled, so another EXEC must show.
	salt := mix(uint64(m.controls), uint64(w.Scalar(isa.ExecLo)))
	columns := m.b.digests(w, 0, salt, blind)
	var results [2][tileSize][tileSize]float32
	for tile := range m.tiles {
		rows := m.a.digests(w, tile, 0, blind)
		for i := range tileSize {
			for j := range tileSize {
				sum := m.addend(w, tile, i, j, blind)
				if math.Abs(float64(sum)) < largestF16 { // Else C swallows the terms, as it is huge or a NaN.
					for k := range m.blocks {
						sum += term(rows[i][k], columns[j][k])
					}
				}
				results[tile][i][j] = sum
			}
		}
	}
	for tile := range m.tiles {
		for i := range tileSize {
			for j := range tileSize {
				m.setResult(w, tile, i, j, results[tile][i][j])
			}
		}
	}
}

func term(a, b uint64) float32 {
	const spread = 32
	if a == 0 || b == 0 {
		return 0
	}
	return float32(int(mix(a, b)%spread) - spread/2)
}

// mix folds a value into a digest.
func mix(digest, value uint64) uint64 {
	z := (digest*0x9e3779b97f4a7c15 + value + 1) * 0xbf58476d1ce4e5b9
	return z ^ z>>29
}

// digests returns a digest of each block of each row of a tile. That of a block of zeros is zero.
func (f *factor) digests(w *machine.Machine, tile int, salt uint64, blind MatrixFault) (digests [tileSize][maxBlocks]uint64) {
	const registersPerTile = 8 // Only FP4 comes in two tiles.
	// Runs of k alternate between lanes i and i+16. A run is one block of 8-bit values, or two of narrower ones.
	words, blocksPerRun := 4, 1
	switch f.format {
	case isa.FP6, isa.BF6:
		words, blocksPerRun = 3, 2
	case isa.FP4:
		words, blocksPerRun = 2, 2
	}
	if blind&Formats == 0 {
		salt = mix(salt, uint64(f.format))
	}
	if f.Neg || f.Abs {
		salt = mix(mix(salt, flag(f.Neg)), flag(f.Abs))
	}
	for k := range maxBlocks {
		run := k / blocksPerRun
		first := tile*registersPerTile + (run/2*blocksPerRun+k%blocksPerRun)*words
		if first >= int(f.Width) {
			break
		}
		for i := range tileSize {
			digest, bits := mix(salt, f.scaleOf(w, tile, i, k, blind)), uint32(0)
			for n := range words {
				word := w.Vector(f.Reg + isa.Reg(first+n))[i+tileSize*(run%2)]
				digest, bits = mix(digest, uint64(word)), bits|word
			}
			if bits != 0 {
				digests[i][k] = digest | 1
			}
		}
	}
	return digests
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// scaleOf returns the byte that scales block k of row i, with its format.
func (f *factor) scaleOf(w *machine.Machine, tile, i, k int, blind MatrixFault) uint64 {
	if f.scale.Kind == isa.None || blind&Scales != 0 {
		return neutralScale
	}
	format := uint64(f.scaleFormat) << 8
	if f.scale.Kind == isa.Constant && f.scale.Value == 0 {
		return format | neutralScale
	}
	if f.readsUpperScales(tile) && blind&ScaleLanes == 0 {
		i += tileSize
	}
	n := k / f.blocksPerScale
	return format | uint64(uint8(valueOf(w, f.scale, n/4, i)>>(n%4*8)))
}

func (f *factor) readsUpperScales(tile int) bool {
	const twoTiles = 16
	if f.format == isa.FP4 && f.Width == twoTiles {
		return tile == 1
	}
	return f.upperScales
}

// element returns where C and D have row i and column j of a tile.
func (m *matrixLine) element(tile, i, j int) (word isa.Reg, lane, shift int) {
	const rowsPerLane = 8
	row := i % rowsPerLane
	lane = j + tileSize*(i/rowsPerLane)
	if m.halves {
		return isa.Reg(row / 2), lane, 16 * (row % 2)
	}
	return isa.Reg(tile*rowsPerLane + row), lane, 0
}

// addend returns an element of C, after its modifiers.
func (m *matrixLine) addend(w *machine.Machine, tile, i, j int, blind MatrixFault) float32 {
	bits, isHalf := uint32(m.c.Value), m.c.Type == isa.F16
	if m.c.IsVGPR() {
		word, lane, shift := m.element(tile, i, j)
		bits, isHalf = w.Vector(m.c.Reg + word)[lane]>>shift, m.halves
	}
	c := float64(math.Float32frombits(bits))
	if isHalf {
		c = machine.FromF16(uint16(bits))
	}
	c = wholeNumber(c)
	if m.c.Abs && blind&AddendSign == 0 {
		c = math.Abs(c)
	}
	if m.c.Neg && blind&AddendSign == 0 {
		c = -c
	}
	return float32(c)
}

// largestAddend keeps sums within the whole numbers that an f16 holds, with room for many terms.
const largestAddend = 200

// wholeNumber stands in a small whole number for a value to which terms cannot be added exactly.
func wholeNumber(c float64) float64 {
	const exactlyAdded = 1500
	size := math.Abs(c)
	isSmallAndWhole := size <= exactlyAdded && c == math.Trunc(c)
	isExtreme := size >= largestF16 || math.IsNaN(c)
	if isSmallAndWhole || isExtreme {
		return c
	}
	return math.Copysign(float64(1+mix(0, math.Float64bits(size)>>29)%largestAddend), c)
}

func (m *matrixLine) setResult(w *machine.Machine, tile, i, j int, value float32) {
	const quietNaN = 0x7fc00000
	word, lane, shift := m.element(tile, i, j)
	result := &w.Vector(m.d.Reg + word)[lane]
	switch {
	case m.halves:
		if saturates(w) {
			value = max(-largestF16, min(value, largestF16))
		}
		*result = *result&^(0xffff<<shift) | uint32(machine.ToF16(float64(value)))<<shift
	case math.IsNaN(float64(value)):
		*result = quietNaN
	default:
		*result = math.Float32bits(value)
	}
}

// drawAddend fills C with values to which the terms add exactly in any order, and with a few that are not finite.
func (m *matrixLine) drawAddend(p *program, s *sample) {
	draw := func() float64 {
		d := dice(s.random.Uint64())
		if s.number >= numPlainSamples && d.roll(32) == 0 {
			return [...]float64{math.Inf(1), math.Inf(-1), math.NaN()}[d.roll(3)]
		}
		return float64(d.roll(2*largestAddend)) - largestAddend
	}
	for word := isa.Reg(0); m.c.IsVGPR() && word < isa.Reg(m.c.Width); word++ {
		lanes := &s.values[p.nameOf(m.c.Reg+word)]
		for lane := range lanes {
			if m.halves {
				lanes[lane] = uint32(machine.ToF16(draw())) | uint32(machine.ToF16(draw()))<<16
			} else {
				lanes[lane] = math.Float32bits(float32(draw()))
			}
		}
	}
}
