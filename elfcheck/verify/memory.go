package verify

import "runtime"

// A collector keeps the heap near its live size. Left alone, Go lets garbage
// grow as large as the two objects before it collects any. They hold no
// pointers, so a collection costs milliseconds, and small objects never cause one.
type collector struct{ steps int }

// collectEvery is how many steps are replayed between collections. Each leaves up to a few hundred bytes.
const collectEvery = 1 << 17

func (c *collector) note(steps int) {
	if c.steps += steps; c.steps >= collectEvery {
		c.steps = 0
		runtime.GC()
	}
}

// releaseInput drops what only the replay needed, so that exploring the output can use the same memory.
func (p *pass) releaseInput() {
	const large = 1 << 24
	p.live, p.maskChecked = liveness{}, nil
	for _, r := range p.in.regions {
		r.modes = nil
	}
	if len(p.in.Data) >= large {
		runtime.GC()
	}
}
