package listing_test

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/testkit"
)

// Routes that the built-in rewriter does not take read the same as those that it does.
func TestEveryRouteGivesOneOrder(t *testing.T) {
	const (
		head = "s_cbranch_scc1 .Lend\n"
		tail = ".Lback: s_branch .Lend\ns_sleep 9\n.Lend: s_endpgm\n"
		body = ".Lbody: s_sleep 2\n"
		far  = "s_get_pc_i64 s[8:9]\n1: s_add_nc_u64 s[8:9], s[8:9], TO-1b\ns_set_pc_i64 s[8:9]\n"
	)
	to := func(label string) string { return strings.Replace(far, "TO", label, 1) }
	parse := func(source string) *codeobj.File {
		f, err := codeobj.Parse(testkit.Compile(t, "k.s", source))
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	in := parse(head + "s_sleep 1\n" + tail)
	for name, c := range map[string]struct{ site, rest, want string }{
		"sled":         {"s_branch .Lbody", body + "s_branch .Lback", "s_sleep 2"},
		"islands":      {"s_branch .Lhop", body + "s_branch .Lback\n.Lhop: s_branch .Lbody", "s_sleep 2"},
		"gateway":      {"s_branch .Lgate", ".Lgate:" + to(".Lbody") + body + "s_branch .Lback", "s_sleep 2"},
		"call gateway": {"s_call_i64 s[8:9], .Lgate", ".Lgate: s_add_nc_u64 s[8:9], s[8:9], .Lbody-.Lback\ns_set_pc_i64 s[8:9]\n" + body + "s_branch .Lback", "s_sleep 2"},
		"branching body": {"s_branch .Lbody", ".Lbody: s_cbranch_scc0 2\ns_sleep 2\ns_branch 1\ns_sleep 3\ns_sleep 4\ns_branch .Lback",
			"s_cbranch_scc0 2; s_sleep 2; s_branch 1; s_sleep 3; s_sleep 4"},
	} {
		out := parse(head + c.site + "\n" + tail + c.rest)
		// The site is the second of five instructions, and nothing has moved.
		origins := func(offset codeobj.Offset) listing.Origin {
			if n := (offset - out.Section(".text").Offset) / 4; n == 1 || n > 4 {
				return 0
			}
			return listing.Origin(offset)
		}
		_, after, err := listing.Pair(t.Context(), in, out, origins, func(_ context.Context, object []byte) ([]byte, error) {
			return []byte(testkit.Objdump(t, object)), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, line := range after {
			if line.IsCode() {
				got = append(got, line.Text)
			}
		}
		if diff := cmp.Diff("s_cbranch_scc1 3; "+c.want+"; s_branch 1; s_endpgm", strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
