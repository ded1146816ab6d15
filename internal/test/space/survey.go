package space

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/stepping"
)

// spaces has a function for each set of errata and triggers, since many tests share one.
var spaces sync.Map

// Of returns the space of a rewrite's errata and triggers.
func Of(opts verify.Options) (*Space, error) {
	build := sync.OnceValues(func() (*Space, error) { return New(opts.Errata, opts.Triggers) })
	stored, _ := spaces.LoadOrStore(fmt.Sprint(opts.Errata.Text(), opts.Triggers), build)
	return stored.(func() (*Space, error))()
}

// ExampleText returns a form's example as a line for a stanza.
func (s *Space) ExampleText(f Form) string { return Line{Inst: s.Example(f)}.text(Unspellable) }

// A Sighting places a site of a real object in the space. A site that concerns two errata has two.
type Sighting struct {
	Addr         isa.Addr
	Erratum      string
	Forms        []Form
	Surroundings []*Surrounding
}

// Survey returns the sightings of the sites that a rewrite of an object has to patch.
func (s *Space) Survey(object []byte, opts verify.Options) (all []Sighting, err error) {
	routines, err := s.routinesOf(object, opts)
	if err != nil {
		return nil, err
	}
	_, target, err := stepping.ParsePair(cmp.Or(opts.Source, stepping.GFX1250), cmp.Or(opts.Target, stepping.GFX1250))
	if err != nil {
		return nil, err
	}
	toA0 := target.Stepping == stepping.A0
	kernelsWithSites := 0
	for _, r := range routines {
		if r.isKernel && len(r.sites) > 0 {
			kernelsWithSites++
		}
	}
	for _, r := range routines {
		others := kernelsWithSites
		if r.isKernel {
			others--
		}
		for _, i := range r.sites {
			at := &spot{routine: r, index: i, site: r.steps[i], otherKernelsWithSites: others}
			// The patch of an instruction for a B0 target is no test of its patch for A0.
			if toA0 || at.site.patch == declaredPatch {
				all = append(all, s.sight(at)...)
			}
		}
	}
	return all, nil
}

// routinesOf decodes each function of an object, and marks the sites in it.
func (s *Space) routinesOf(object []byte, opts verify.Options) (all []*routine, err error) {
	sites, err := verify.Sites(object, opts)
	if err != nil {
		return nil, err
	}
	f, err := codeobj.Parse(object)
	if err != nil {
		return nil, err
	}
	patches := map[isa.Addr]string{}
	for _, site := range sites {
		patches[isa.Addr(site.Address)] = site.Patch
	}
	all = decodeRoutines(f)
	for _, r := range all {
		for i := range r.steps {
			if patch := patches[r.steps[i].Addr]; patch != "" {
				subject := s.subjectOf(r, i, patch)
				r.sites = append(r.sites, subject)
				r.steps[subject].patch = patch
			}
		}
		r.sites = slices.Compact(slices.Sorted(slices.Values(r.sites)))
	}
	return all, nil
}

// subjectOf returns the instruction that a patch is about. That is the one to be patched, except
// for a hazard: its patch goes before the second of two instructions, and its forms are the first one's.
func (s *Space) subjectOf(r *routine, patched int, patch string) int {
	if len(s.Forms(patch)) == 0 {
		return patched
	}
	isOfPatch := func(f Form) bool { return f.Erratum == patch }
	for i := patched; i >= max(0, patched-horizon); i-- {
		if slices.ContainsFunc(s.FormsOf(r.steps[i].Inst, r.steps[i].mode), isOfPatch) {
			return i
		}
	}
	return patched
}

func (s *Space) sight(at *spot) (all []Sighting) {
	forms, surroundings := s.FormsOf(at.site.Inst, at.site.mode), at.surroundings()
	for _, erratum := range s.Errata() {
		own := slices.DeleteFunc(slices.Clone(forms), func(f Form) bool { return f.Erratum != erratum })
		if len(own) > 0 || erratum == at.site.patch {
			all = append(all, Sighting{at.site.Addr, erratum, own, surroundings})
		}
	}
	return all
}

// declaredPatch is the verifier's name for the patch of any declared trigger.
const declaredPatch = "declared"
