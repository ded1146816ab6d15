package repro

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

// differences lists how a session is unlike the one that made the bundle.
func differences(b *bundle.Bundle, s *session.Session) (list []string) {
	then, now := b.Machine, bundle.MachineOf(s)
	compare := func(what, then, now, thenIdentity, nowIdentity string) {
		switch {
		case thenIdentity == nowIdentity:
		case then == now:
			list = append(list, fmt.Sprintf("%s is another build of %s (%.8s, now %.8s)", what, then, thenIdentity, nowIdentity))
		default:
			list = append(list, fmt.Sprintf("%s was %s, and is %s", what, cmp.Or(then, "absent"), cmp.Or(now, "absent")))
		}
	}
	compare("the rewriter", then.Rewriter.Description, now.Rewriter.Description, then.Rewriter.Identity, now.Rewriter.Identity)
	compare("LLVM", then.LLVM.Version, now.LLVM.Version, then.LLVM.Identity, now.LLVM.Identity)
	compare("hotlit", then.Hotlit, now.Hotlit, then.Hotlit, now.Hotlit)
	compare("the system", then.System, now.System, then.System, now.System)

	recorded, withheld := evidence.Switches(b.Evidence.Variables)
	own, _ := evidence.Switches(s.Rewriter.Env)
	for _, entry := range recorded {
		if !slices.Contains(own, entry) {
			list = append(list, entry+" was set, and is set for the replay")
		}
	}
	for _, key := range withheld {
		if value := proc.Env(b.Evidence.Variables).Get(key); value != s.Rewriter.Env.Get(key) {
			list = append(list, fmt.Sprintf("%s was %q, which could name a file and is not taken from a bundle", key, value))
		}
	}
	// Those that the bundle sets too are replaced, and drop out here.
	for _, entry := range proc.Env(own).With(recorded...).Without() {
		if !slices.Contains(recorded, entry) {
			list = append(list, entry+" is set here, and was not")
		}
	}
	return list
}
