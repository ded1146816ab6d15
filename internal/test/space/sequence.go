package space

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Sequence is an endless series of scenes. Each depends only on the seed and
// its number, so they can be made in any order and on any machine.
//
// It favours what has not been tried. The errata take turns; each goes through all
// its forms before it repeats one, and through every pair of a form and a surrounding likewise.
type Sequence struct {
	space *Space
	seed  uint64
	// wheel has the turns of one round.
	wheel []turn
}

// A turn is the nth of the turns that an erratum has in each round.
type turn struct {
	*plan
	nth uint64
}

// A plan has an erratum's forms and surroundings in the order in which they are tried.
type plan struct {
	forms        []Form
	surroundings []*Surrounding
	turns        uint64
}

// Sequence fails if the space has no form.
func (s *Space) Sequence(seed uint64) (*Sequence, error) {
	q := &Sequence{space: s, seed: seed}
	rng := rand.New(rand.NewPCG(seed, math.MaxUint64))
	for _, e := range s.errata {
		// An erratum with many forms gets more turns, but not so many that it crowds out the others.
		p := &plan{shuffled(rng, e.forms), shuffled(rng, s.SurroundingsOf(e.name)), uint64(math.Ceil(math.Sqrt(float64(2 * len(e.forms)))))}
		for nth := range p.turns {
			q.wheel = append(q.wheel, turn{p, nth})
		}
	}
	if len(q.wheel) == 0 {
		return nil, errors.New("no erratum or trigger in force has an instruction that can be generated")
	}
	q.wheel = shuffled(rng, q.wheel)
	return q, nil
}

func shuffled[T any](rng *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// Scene returns the scene with a number, counted from 0, and the form that it is built around.
func (q *Sequence) Scene(number uint64) (*Scene, Form) {
	rng := rand.New(rand.NewPCG(q.seed, number))
	round, t := number/uint64(len(q.wheel)), q.wheel[number%uint64(len(q.wheel))]
	tried, numForms := round*t.turns+t.nth, uint64(len(t.forms))
	// On each pass through the forms, each meets the next surrounding.
	pass, index := tried/numForms, tried%numForms
	form, first := t.forms[index], t.surroundings[(pass+index)%uint64(len(t.surroundings))]

	site := q.space.Instance(form, rng)
	scene := q.space.Surround(Lines(site, 0), site, rng, withCompany(first, site, rng)...)
	for range pick(rng, 0, 0, 1, 3) {
		scene.prepend(scene.filler())
		scene.append(scene.filler())
	}
	if !scene.InFunction && oneIn(rng, 8) { // Every kernel of a compiler's starts so.
		scene.prepend(Line{Inst: isa.Encode(isa.S_SETREG_IMM32_B32, isa.Const(1)).WithImm(replayMode)})
	}
	return scene, form
}

// withCompany adds a few other surroundings to one, since many faults need two or three at once.
func withCompany(first *Surrounding, site isa.Inst, rng *rand.Rand) []*Surrounding {
	var candidates []*Surrounding
	for _, s := range Surroundings {
		if s.suits != nil && s.suits(site) && oneIn(rng, 3) {
			candidates = append(candidates, s)
		}
	}
	for range pick(rng, 0, 2, 4, 6, 9) {
		candidates = append(candidates, pick(rng, Surroundings...))
	}
	chosen := []*Surrounding{first}
	for _, next := range candidates {
		isExcluded := slices.ContainsFunc(chosen, func(s *Surrounding) bool { return s.group != "" && s.group == next.group })
		if !isExcluded && (!next.isCostly || oneIn(rng, 8)) {
			chosen = append(chosen, next)
		}
	}
	return chosen
}

// anyInstance returns an instruction of any erratum that has a suitable one, or else s_nop.
func (s *Space) anyInstance(rng *rand.Rand, suits func(isa.Inst) bool) isa.Inst {
	for _, e := range shuffled(rng, s.errata) {
		if len(e.forms) == 0 {
			continue
		}
		if form := pick(rng, e.forms...); suits(s.Example(form)) {
			return s.Instance(form, rng)
		}
	}
	return isa.Nop(0)
}
