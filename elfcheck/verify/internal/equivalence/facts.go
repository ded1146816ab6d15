package equivalence

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// facts are what is known when a pair begins. No sample contradicts them.
type facts struct {
	bits []knownBits
	// outsideCluster says that the code never runs in a cluster of several workgroups.
	outsideCluster bool
}

// knownBits says that the bits of mask in a scalar register are those of value.
type knownBits struct {
	name        name
	mask, value uint32
}

func (f facts) isEmpty() bool { return len(f.bits) == 0 && !f.outsideCluster }

// factsAt returns the facts about the listed pair that could explain the differences in its outcome.
func (c *Comparer) factsAt(start isa.Addr, o *outcome) facts {
	known := facts{outsideCluster: neverInCluster(c.in, start)}
	for n, reg := range c.listing.registers {
		if reg.IsVGPR() || !IsPreserved(reg) && c.in.Live(start, reg) == image.No {
			continue // What the input has in a dead register, an earlier replacement may have overwritten.
		}
		if value, ok := c.in.Constant(start, reg); ok {
			known.bits = append(known.bits, knownBits{name(n), ^uint32(0), value})
		} else if lost := o.lostBits(name(n)); lost != 0 && c.in.MayBeSet(start, reg, lost) == image.No {
			known.bits = append(known.bits, knownBits{name(n), lost, 0})
		}
	}
	return known
}

// neverInCluster reports whether the metadata fixes the cluster of the kernel at addr at one workgroup.
func neverInCluster(m *image.Image, addr isa.Addr) bool {
	k := m.Kernel(addr)
	if k == nil || !k.Metadata.Get(".cluster_dims").IsArray() {
		return false
	}
	for _, item := range k.Metadata.Get(".cluster_dims").Items() {
		if n, _ := item.Uint(); n > 1 {
			return false
		}
	}
	return true
}

// ClusterID is the field that is zero outside a cluster.
var ClusterID = isa.HwregField{Reg: isa.HwregIBStatus2, Offset: 6, Size: 4}

func clusterIDBits() uint32 { return (1<<ClusterID.Size - 1) << ClusterID.Offset }

// InCluster reports whether a machine's wave belongs to a cluster.
func InCluster(m *machine.Machine) bool { return m.Hardware(ClusterID.Reg)&clusterIDBits() != 0 }
