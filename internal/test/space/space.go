// Package space describes the inputs that a rewriter should be tested on. It
// serves hotlit fuzz, --coverage and --vary.
//
// A Form is one way to write an instruction that an erratum or a trigger is
// about, and a Surrounding is a situation in which it can stand. Forms are not
// listed by hand. They are found by making every change that the instruction
// table allows to each opcode, and keeping the results that the erratum matches.
//
// A Scene puts instructions in surroundings. Its Program is free of hazards, and
// becomes a code object without LLVM, or assembly for people.
package space

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Form is an opcode in one encoding, with at most one trait.
type Form struct {
	// Erratum is the erratum's name, or the mnemonic of a trigger.
	Erratum string
	Op      isa.Op
	// Trait is empty for the form that every instruction of the opcode has.
	Trait Trait
}

// String leaves out the erratum, as in "ds_load_2addr_b64 vaddr=dst+2".
func (f Form) String() string { return strings.TrimSpace(f.Op.String() + " " + string(f.Trait)) }

// A Space is the forms of some errata. It does not change, so goroutines may share it.
type Space struct {
	errata  []*erratum
	recipes map[Form]recipe
}

type erratum struct {
	name    string
	matches func(isa.Inst) bool
	forms   []Form
}

// A recipe says how a form was reached.
type recipe struct {
	erratum *erratum
	// base is the opcode's plainest instruction that the erratum matches, and changes is all that can be done to it.
	base    isa.Inst
	changes []change
	// own, if set, is the change that made example of base.
	own     change
	example isa.Inst
}

// commonOps stand for all opcodes where an erratum is about an operand, and names no opcode.
var commonOps = []isa.Op{isa.S_MOV_B32, isa.S_MOV_B64, isa.S_ADD_NC_U64, isa.V_MOV_B32, isa.V_MOV_B64, isa.V_ADD_NC_U64_E64}

// New returns the space of the errata and the declared triggers. It fails if a trigger names no instruction.
func New(errata verify.Errata, triggers []string) (*Space, error) {
	if err := (verify.Options{Triggers: triggers}).Validate(); err != nil {
		return nil, err
	}
	s := &Space{recipes: map[Form]recipe{}}
	for _, listed := range errata.List() {
		s.add(listed.Name, errata, listed)
	}
	for _, trigger := range triggers {
		declared, err := verify.ParseErrata("--trigger", fmt.Sprintf("base = 'none'\n[[erratum]]\nname = 'trigger'\nmatch = %q\n", trigger))
		if err != nil {
			return nil, err
		}
		s.add(trigger, declared, declared.List()[0])
	}
	return s, nil
}

func (s *Space) add(name string, errata verify.Errata, listed verify.Erratum) {
	e := &erratum{name: name, matches: func(in isa.Inst) bool { return errata.Match(in.Append(nil)) == listed.Name }}
	s.errata = append(s.errata, e)
	ops := commonOps
	if len(listed.Mnemonics) > 0 {
		ops = opsNamed(listed.Mnemonics)
	}
	for _, op := range ops {
		if canStandAlone(op) {
			s.explore(e, op)
		}
	}
}

func opsNamed(names []string) (ops []isa.Op) {
	for _, name := range names {
		ops = append(ops, isa.Lookup(name)...)
	}
	slices.Sort(ops)
	return slices.Compact(ops)
}

// explore adds an opcode's forms. Its chances are seeded, so that they are the same everywhere.
func (s *Space) explore(e *erratum, op isa.Op) {
	const triesPerChange = 4
	rng := rand.New(rand.NewPCG(0, 0))
	r := recipe{erratum: e, changes: changesOf(op)}
	var found bool
	if r.base, found = e.findBase(op, r.changes, rng); !found {
		return
	}
	r.example = r.base
	s.addForm(Form{e.name, op, ""}, r)
	baseTraits := traitsOf(r.base, 0)
	for _, r.own = range r.changes {
		for range triesPerChange {
			changed, ok := r.own(r.base, rng)
			if !ok || !e.accepts(changed) {
				continue
			}
			r.example = changed
			for _, trait := range traitsOf(changed, 0) {
				if !slices.Contains(baseTraits, trait) {
					s.addForm(Form{e.name, op, trait}, r)
				}
			}
		}
	}
}

func (s *Space) addForm(f Form, r recipe) {
	if _, known := s.recipes[f]; !known {
		s.recipes[f] = r
		r.erratum.forms = append(r.erratum.forms, f)
	}
}

func (e *erratum) accepts(in isa.Inst) bool { return isValid(in, 0) && e.matches(in) }

// findBase looks for an instruction that the erratum matches, with as few changes as it can.
func (e *erratum) findBase(op isa.Op, changes []change, rng *rand.Rand) (isa.Inst, bool) {
	const mostChanges, triesPerChange = 3, 32
	start, ok := plain(op)
	if !ok || e.accepts(start) {
		return start, ok
	}
	for count := 1; count <= mostChanges; count++ {
		for range triesPerChange * len(changes) {
			in, ok := start, true
			for i := 0; i < count && ok; i++ {
				in, ok = pick(rng, changes...)(in, rng)
			}
			if ok && e.accepts(in) {
				return in, true
			}
		}
	}
	return start, false
}

// Errata returns the names of the errata, and then the triggers.
func (s *Space) Errata() (names []string) {
	for _, e := range s.errata {
		names = append(names, e.name)
	}
	return names
}

// Forms returns an erratum's forms, opcode by opcode. It has none if it is about
// jumps, or about an opcode that the table lacks, or if no change satisfies its pattern.
func (s *Space) Forms(erratum string) []Form {
	for _, e := range s.errata {
		if e.name == erratum {
			return e.forms
		}
	}
	return nil
}

// FormsOf returns the forms that an instruction has in a mode. There are none if no erratum matches it.
func (s *Space) FormsOf(in isa.Inst, mode isa.Mode) (forms []Form) {
	for _, e := range s.errata {
		if !e.matches(in) {
			continue
		}
		for _, part := range partsOf(in) {
			for _, trait := range append([]Trait{""}, traitsOf(in, mode)...) {
				if f := (Form{e.name, part.Op, trait}); s.recipes[f].erratum != nil {
					forms = append(forms, f)
				}
			}
		}
	}
	return forms
}

// Only returns the part of the space whose opcodes have one of the mnemonics. It fails if one has no form.
func (s *Space) Only(mnemonics []string) (*Space, error) {
	part := &Space{recipes: s.recipes}
	wanted := opsNamed(mnemonics)
	var present []isa.Op
	for _, e := range s.errata {
		forms := slices.DeleteFunc(slices.Clone(e.forms), func(f Form) bool { return !slices.Contains(wanted, f.Op) })
		if len(forms) > 0 {
			part.errata = append(part.errata, &erratum{e.name, e.matches, forms})
		}
		for _, f := range forms {
			present = append(present, f.Op)
		}
	}
	for _, mnemonic := range mnemonics {
		if !slices.ContainsFunc(isa.Lookup(mnemonic), func(op isa.Op) bool { return slices.Contains(present, op) }) {
			return nil, fmt.Errorf("no erratum or trigger in force has a form of %q", mnemonic)
		}
	}
	return part, nil
}

// Example returns a form's plainest instruction, which is valid in mode 0.
func (s *Space) Example(f Form) isa.Inst { return s.recipes[f].example }

// Instance returns an instruction of a form, with registers and further traits drawn by chance.
func (s *Space) Instance(f Form, rng *rand.Rand) isa.Inst {
	const tries, mostExtras = 32, 4
	r := s.recipes[f]
	for range tries {
		in, ok := scatter(r.base, rng)
		if !ok {
			continue
		}
		for range min(rng.IntN(mostExtras+1), len(r.changes)) {
			if changed, ok := pick(rng, r.changes...)(in, rng); ok && r.erratum.accepts(changed) {
				in = changed
			}
		}
		if r.own != nil {
			in, ok = r.own(in, rng)
		}
		hasTrait := f.Trait == "" || slices.Contains(traitsOf(in, 0), f.Trait)
		if ok && hasTrait && r.erratum.accepts(in) {
			return in
		}
	}
	return r.example
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func oneIn(rng *rand.Rand, n int) bool { return rng.IntN(n) == 0 }
