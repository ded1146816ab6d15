package builtin

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

const (
	sgprCountKey = ".sgpr_count"
	vgprCountKey = ".vgpr_count"
	revisionKey  = ".gfx1250_revision"
)

// declaredCounts returns the metadata's counts, which are zero without it.
func declaredCounts(k *codeobj.Kernel) counts {
	sgprs, _ := k.Metadata.Get(sgprCountKey).Uint()
	vgprs, _ := k.Metadata.Get(vgprCountKey).Uint()
	return counts{int(min(sgprs, isa.NumSGPRs+vccSGPRs)), int(min(vgprs, isa.NumVGPRs))}
}

// needs returns what the patches ask of each kernel.
func (s *scratch) needs() []counts {
	needs := make([]counts, len(s.file.Kernels))
	for i := range needs {
		if s.shared != nil {
			needs[i] = s.shared.needs
		}
		if sc := s.scopes[s.function(s.entry(i))]; sc != nil {
			needs[i] = needs[i].max(sc.needs)
		}
	}
	return needs
}

// writeDescriptors raises VGPR allocations and points entries at stubs.
// A descriptor has no count of SGPRs: every wave gets them all.
func (p *plan) writeDescriptors(out []byte, needs []counts) {
	descriptor := func(i int) *codeobj.Descriptor {
		return (*codeobj.Descriptor)(out[p.file.Kernels[i].DescriptorOffset:])
	}
	for i, need := range needs {
		if d := descriptor(i); need.vgprs > d.VGPRs() {
			d.Set(codeobj.VGPRBlocks, uint64((need.vgprs-1)/d.VGPRGranule()))
		}
	}
	for _, st := range p.stubs {
		d := descriptor(st.kernel)
		d.Set(codeobj.EntryOffset, uint64(st.addr-p.file.Kernels[st.kernel].DescriptorAddr))
		d.Set(codeobj.PrefetchSize, min(d.Get(codeobj.PrefetchSize), stubSize/prefetchLine))
	}
}

// newNotes returns the new contents of each metadata note, or nil for one that stays.
func (p *plan) newNotes(needs []counts) [][]byte {
	items, changed := make([][]metadata.Value, len(p.file.Notes)), make([]bool, len(p.file.Notes))
	set := func(note, item int, key string, value metadata.Value) {
		items[note][item], changed[note] = items[note][item].With(key, value), true
	}
	for n, note := range p.file.Notes {
		items[n] = note.Root.Get(codeobj.KernelsKey).Items()
		for i, item := range items[n] {
			if revision, ok := item.Get(revisionKey).Text(); p.toA0 && ok && revision != "A0" {
				set(n, i, revisionKey, metadata.Text("A0"))
			}
		}
	}
	for i, need := range needs {
		k := &p.file.Kernels[i]
		if need == (counts{}) || !k.Metadata.Exists() {
			continue
		}
		before := declaredCounts(k)
		after := before.max(need)
		if after.sgprs > before.sgprs {
			set(k.Note, k.Item, sgprCountKey, metadata.Uint(uint64(after.sgprs)))
		}
		if after.vgprs > before.vgprs {
			set(k.Note, k.Item, vgprCountKey, metadata.Uint(uint64(after.vgprs)))
		}
		if p.log != nil {
			p.log.printf("liveness: kernel %s: vgprs_before=%d, vgprs_after=%d, sgprs_before=%d, sgprs_after=%d",
				k.Name, before.vgprs, after.vgprs, before.sgprs, after.sgprs)
		}
	}
	notes := make([][]byte, len(items))
	for n := range notes {
		if changed[n] {
			notes[n] = p.file.Notes[n].Root.With(codeobj.KernelsKey, metadata.Array(items[n]...)).Bytes()
		}
	}
	return notes
}
