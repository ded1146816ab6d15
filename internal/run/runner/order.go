package runner

import (
	"errors"
	"math/rand/v2"
)

// An Order is that in which jobs start.
type Order string

// The orders have lit's names. Smart, which is also what the zero value means, starts the longest jobs first.
const (
	Smart   Order = "smart"
	Lexical Order = "lexical"
	Random  Order = "random"
)

// Set implements pflag.Value.
func (o *Order) Set(text string) error {
	*o = Order(text)
	if *o != Smart && *o != Lexical && *o != Random {
		return errors.New("want smart, lexical or random")
	}
	return nil
}

func (o *Order) String() string { return string(*o) }

// Type implements pflag.Value.
func (*Order) Type() string { return "order" }

func shuffle(which []int) {
	rand.Shuffle(len(which), func(i, j int) { which[i], which[j] = which[j], which[i] })
}

// hasFailedEnough reports whether nothing more should start.
func (r *Runner) hasFailedEnough() bool {
	failures := uint(r.failures.Load())
	return r.FailFast && failures > 0 || r.MaxFailures > 0 && failures >= r.MaxFailures
}
