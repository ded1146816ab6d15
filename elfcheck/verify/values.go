package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/isa/interp"
)

var valuesRule = rule{
	name: "values",
	doc:  "run on one lane with edge and seeded values, an emulation gives what the original is defined to give",
}

// A trial is what sampling found of an emulation.
type trial struct {
	of      term
	verdict Verdict
	reason  string
	// inexact says that some results were only among those that are tolerated.
	inexact bool
}

// A sampleCache keeps trials by the shape of their program, since a rewriter repeats itself.
type sampleCache struct {
	bench
	trials map[string]trial
	key    []byte
	// sites has the emulations that were run.
	sites   map[isa.Addr]bool
	inexact bool
}

func (c *sampleCache) noteSite(addr isa.Addr) {
	if c.sites == nil {
		c.sites = map[isa.Addr]bool{}
	}
	c.sites[addr] = true
}

func (c *sampleCache) note() string {
	if len(c.sites) == 0 {
		return ""
	}
	text := fmt.Sprintf("sampled, not proved: %d emulations ran on edge and seeded values", len(c.sites))
	if len(c.sites) == 1 {
		text = strings.Replace(text, "emulations", "emulation", 1)
	}
	if c.inexact {
		text += "; some E5M3 results are rounded as comgr rounds them, not exactly"
	}
	return text
}

// checkInterpretable says if the site's vector arithmetic has, besides that of
// a program that has run, an instruction that the interpreter lacks.
func (r *replay) checkInterpretable(ran *program) {
	for i := r.site.firstOp; i < len(r.ops); i++ {
		op := &r.ops[i]
		if _, found := slices.BinarySearch(ran.slice, uint32(i)); found || op.Op == isa.V_WRITELANE_B32 || !op.Family.IsVALU() {
			continue
		}
		if _, err := interp.Compile(op.Inst, op.mode); err != nil {
			r.add(values.unproven(r.subject(), "%v", err))
			return
		}
	}
}

// tryConversion closes the site of an E5M3 conversion if its destination now holds the right value.
func (r *replay) tryConversion() {
	site := &r.site
	dst := site.Operand(isa.Dst, r.wantMode).Reg
	got := r.have[dst]
	if r.producer(got) == nil || site.trial != nil && site.trial.of == got {
		return
	}
	t := r.runConversion(got)
	if site.trial = &t; t.verdict == OK {
		r.p.samples.noteSite(site.Addr)
		r.p.samples.inexact = r.p.samples.inexact || t.inexact
		site.results[0], site.made[0] = r.produce(dst.Operand(), given), dst
		r.complete(1)
	}
}

func (r *replay) abandonConversion() {
	dst := r.site.Operand(isa.Dst, r.wantMode).Reg
	switch t := r.site.trial; {
	case t == nil:
		r.add(state.wrong(r.subject(), "the replacement does not write its result to %v", dst),
			values.wrong(r.subject(), "nothing that the replacement computes arrives in %v", dst))
	case t.verdict == Wrong:
		r.p.samples.noteSite(r.site.Addr)
		r.add(values.wrong(r.subject(), "%s", t.reason))
		r.checkOverwrittenInputs()
	default:
		r.add(values.unproven(r.subject(), "%s", t.reason))
		if r.next < r.end {
			r.doubt = "the end of an emulation was not found"
		}
	}
}

// runConversion samples a term against the E5M3 conversion under way.
func (r *replay) runConversion(got term) trial {
	c, ok := conversionOf(&r.site.Inst, r.wantMode)
	if !ok {
		return trial{of: got, verdict: Unproven, reason: "the original has a source or a modifier that is not modelled"}
	}
	if op := r.producer(got); op.Op.Base() == c.op.Base() && !op.Clamp() && op.Operand(isa.Src0, op.mode) == c.sources[0] {
		return trial{of: got, verdict: Wrong, reason: "without clamp the same instruction converts as E4M3, in which 1.0 is 0x38 and not 0x78"}
	}
	roots := []term{got, r.want[c.dst]}
	for _, o := range c.sources {
		if o.Kind == isa.Register {
			roots = append(roots, r.want[o.Reg])
		}
	}
	g, cache := r.programFor(roots...), &r.p.samples
	cache.key = g.appendKey(appendShape(cache.key[:0], r.site.Inst), roots...)
	t, cached := cache.trials[string(cache.key)]
	if !cached {
		if err := g.compile(); err != nil {
			t = trial{verdict: Unproven, reason: err.Error()}
		} else {
			t = c.sample(g, &r.want, got)
		}
		const maxTrials = 1 << 12
		if len(cache.trials) == maxTrials || cache.trials == nil {
			cache.trials = map[string]trial{}
		}
		cache.trials[string(cache.key)] = t
	}
	if t.of = got; t.verdict == OK {
		r.checkInterpretable(g)
	}
	return t
}

// checkLaneAddress checks the address that stands in for addtid's: 20 bits of m0, and 4 bytes for each lane.
func (r *replay) checkLaneAddress(s *step) {
	const (
		m0Bits = 1<<20 - 1
		// Whether a sum past 20 bits wraps is not known, and no LDS is that large.
		highest = m0Bits - 0xffff - 4*waveSize
		samples = 8 * waveSize
	)
	m0, address := r.want[isa.M0], r.have[s.Operand(isa.VAddr, r.haveMode).Reg]
	g := r.programFor(address, m0)
	if err := g.compile(); err != nil {
		r.add(values.unproven(r.subject(), "%v", err))
		return
	}
	r.checkInterpretable(g)
	r.p.samples.noteSite(r.site.Addr)
	edges := [...]uint32{0, 0xffff, 0x10000, highest, 0xfff00000, 0xfffc}
	for n := range samples {
		g.shuffle(n)
		if g.values[m0] = g.next()&^m0Bits | g.next()%highest; n/waveSize < len(edges) && n%2 == 0 {
			g.values[m0] = edges[n/waveSize]
		}
		g.run()
		got, want := g.values[address]+uint32(s.Offset()), g.values[m0]&m0Bits+uint32(4*g.lane)+uint32(r.site.Offset())
		if got != want {
			r.add(values.wrong(r.subject(), "with m0 = %#x, lane %d addresses %#x and should address %#x", g.values[m0], g.lane, got, want))
			if s.Offset() != r.site.Offset() {
				r.add(effects.wrong(r.subject(), "%v has another offset than the original", r.describe(s)))
			}
			return
		}
	}
}

// checkScale16 checks a pass of a scale16 split: its part of A with zeros elsewhere, and the even or odd scale bytes.
func (r *replay) checkScale16(s *step, a, b isa.Operand, how split, pass int) []finding {
	list := r.sameOperand(nil, s, s.Operand(isa.Src1, r.haveMode), b)
	gotA := s.Operand(isa.Src0, r.haveMode)
	if len(list) > 0 && len(r.sameOperand(nil, s, gotA, a)) == 0 {
		return []finding{values.unproven(r.subject(), "%v takes all of A and another B, and the layout of B is not known", r.describe(s))}
	}
	if !gotA.IsVGPR() || !a.IsVGPR() || gotA.Width != a.Width || gotA.Reg%2 > a.Reg%2 {
		return append(list, effects.wrong(r.subject(), "%v has %v, which cannot stand for %v", r.describe(s), gotA, a))
	}
	r.p.samples.noteSite(r.site.Addr)
	check := func(what string, reg isa.Reg, want func(*program) uint32, inputs ...term) bool {
		m, err := r.sample(r.have[reg], want, inputs...)
		if err != nil {
			list = append(list, values.unproven(r.subject(), "%v", err))
		} else if m != nil {
			list = append(list, values.wrong(r.subject(), "%v finds %#x in lane %d of %v, where %s of pass %d should be %#x",
				r.describe(s), m.got, m.lane, reg, what, pass, m.want))
		}
		return m == nil && err == nil
	}
	for _, role := range [...]isa.Role{isa.ScaleA, isa.ScaleB} {
		was, is := r.site.Operand(role, r.wantMode), s.Operand(role, r.haveMode)
		if !was.IsVGPR() || !is.IsVGPR() {
			return append(list, values.finding(wrongUnless(!was.IsVGPR()), r.subject(), "%v or the original has a scale that is no VGPR", r.describe(s)))
		}
		low, high := r.want[was.Reg], r.want[was.Reg+1]
		check("the scale", is.Reg, func(g *program) uint32 {
			return alternateBytes(g.values[low], pass) | alternateBytes(g.values[high], pass)<<16
		}, low, high)
	}
	format, _ := formats(&r.site.Inst, how)
	for i := range isa.Reg(a.Width) {
		source := r.want[a.Reg+i]
		if !check("A", gotA.Reg+i, func(g *program) uint32 {
			if passOf(format, int(i), g.lane) != pass {
				return 0
			}
			return g.values[source]
		}, source) {
			break
		}
	}
	return list
}

// alternateBytes packs the even or the odd bytes of v into 16 bits.
func alternateBytes(v uint32, odd int) uint32 {
	v >>= 8 * odd
	return v&0xff | v>>8&0xff00
}

// passOf says which block of 16 elements, the even or the odd, a lane of A's nth register holds.
func passOf(format isa.MatrixFormat, n int, lane uint) int {
	switch format {
	case isa.FP4:
		return n / 2 % 2
	case isa.FP6, isa.BF6:
		return n / 3 % 2
	}
	return int(lane / 16)
}

// loseSCC reports the known loss in the barrier patch.
func (r *replay) loseSCC() {
	r.add(values.unproven(r.subject(), "s_barrier_signal does not set SCC as the original does; the loss is deliberate"))
	if r.p.live.at(r.site.End(), isa.SCC) != OK {
		r.add(state.unproven(r.subject(), "later code reads the SCC that this set, so a barrier election no longer has one winner"))
	}
}
