package codeobj

import "fmt"

// DescriptorSize is the size of a kernel descriptor in bytes.
const DescriptorSize = 64

// A Descriptor is a copy of a kernel descriptor.
type Descriptor [DescriptorSize]byte

// A Field is a run of bits in a descriptor.
type Field uint8

// The fields of a gfx1250 descriptor. Rsrc1, Rsrc2, Rsrc3 and Properties are
// whole words, and the fields that follow each are parts of it.
const (
	GroupSegmentSize Field = iota
	PrivateSegmentSize
	KernargSize
	EntryOffset // from the descriptor's address, in two's complement
	Rsrc3
	PrefetchSize // in lines of 128 bytes
	NamedBarriers
	Rsrc1
	VGPRBlocks // the number of granules, less one
	SGPRBlocks // reserved on gfx1250
	Rsrc2
	EnablePrivateSegment
	UserSGPRs
	Properties
	Wave32
	DynamicStack
	KernargPreload
	// NumFields is one more than the last Field.
	NumFields
)

var fields = [NumFields]struct {
	name                 string
	offset, shift, width uint8
}{
	GroupSegmentSize:     {"group_segment_fixed_size", 0, 0, 32},
	PrivateSegmentSize:   {"private_segment_fixed_size", 4, 0, 32},
	KernargSize:          {"kernarg_size", 8, 0, 32},
	EntryOffset:          {"entry_offset", 16, 0, 64},
	Rsrc3:                {"rsrc3", 44, 0, 32},
	PrefetchSize:         {"inst_pref_size", 44, 4, 8},
	NamedBarriers:        {"named_barrier_count", 44, 14, 3},
	Rsrc1:                {"rsrc1", 48, 0, 32},
	VGPRBlocks:           {"vgpr_blocks", 48, 0, 6},
	SGPRBlocks:           {"sgpr_blocks", 48, 6, 4},
	Rsrc2:                {"rsrc2", 52, 0, 32},
	EnablePrivateSegment: {"enable_private_segment", 52, 0, 1},
	UserSGPRs:            {"user_sgpr_count", 52, 1, 6},
	Properties:           {"properties", 56, 0, 16},
	Wave32:               {"wavefront_size32", 56, 10, 1},
	DynamicStack:         {"uses_dynamic_stack", 56, 11, 1},
	KernargPreload:       {"kernarg_preload", 56, 16, 16},
}

// String returns the field's name in elfcheck expressions.
func (f Field) String() string { return fields[f].name }

func (f Field) mask() uint64 { return (1<<fields[f].width - 1) << fields[f].shift }

// Get returns a field.
func (d *Descriptor) Get(f Field) uint64 {
	return le.Uint64(d[fields[f].offset:]) & f.mask() >> fields[f].shift
}

// Set stores as many low bits of value as the field has.
func (d *Descriptor) Set(f Field, value uint64) {
	b := d[fields[f].offset:]
	le.PutUint64(b, le.Uint64(b)&^f.mask()|value<<fields[f].shift&f.mask())
}

// VGPRGranule returns the unit in which gfx1250 allocates the kernel's VGPRs.
func (d *Descriptor) VGPRGranule() int { return 8 << d.Get(Wave32) }

// VGPRs returns the number of VGPRs that gfx1250 allocates for the kernel.
func (d *Descriptor) VGPRs() int { return int(d.Get(VGPRBlocks)+1) * d.VGPRGranule() }

// A Difference is a part of a descriptor that has changed.
type Difference struct {
	Name    string
	Was, Is uint64
}

// Differences names each change from d to is by the smallest field that holds it.
func (d *Descriptor) Differences(is Descriptor) []Difference {
	var list []Difference
	for f := NumFields; f > 0 && *d != is; {
		f--
		if d.Get(f) != is.Get(f) {
			list = append(list, Difference{f.String(), d.Get(f), is.Get(f)})
			is.Set(f, d.Get(f))
		}
	}
	for i := range d {
		if d[i] != is[i] {
			list = append(list, Difference{fmt.Sprintf("reserved byte %d", i), uint64(d[i]), uint64(is[i])})
		}
	}
	return list
}
