package align_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A recorder takes s_sleep for a trigger, and writes down the regions without their routes.
type recorder struct{ regions []string }

func (*recorder) MayChange(in *isa.Inst) bool   { return in.Op == isa.S_SLEEP }
func (*recorder) Try(*align.Region) align.Score { return align.Score{} }

func (r *recorder) Accept(region *align.Region) {
	var words []string
	for _, in := range region.Input {
		words = append(words, in.Mnemonic())
	}
	words = append(words, "=>")
	for _, step := range region.Paths[0].Steps {
		if step.Role != align.Route {
			words = append(words, step.Mnemonic())
		}
	}
	if len(words) > 1 {
		r.regions = append(r.regions, strings.Join(words, " "))
	}
}

func load(t *testing.T, code string) *image.Image {
	t.Helper()
	m, err := image.Load(testkit.Compile(t, "k.s", strings.ReplaceAll(code, " | ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryLayoutGivesOneRegion(t *testing.T) {
	const (
		head = "loop: | v_mov_b32 v0, 1 | "
		tail = " | back: | v_mov_b32 v1, 2 | s_cbranch_scc1 loop | s_endpgm"
		body = "s_wakeup | v_mov_b32 v2, 3"
		far  = "s_get_pc_i64 s[8:9] | 1: | s_add_nc_u64 s[8:9], s[8:9], body-1b | s_set_pc_i64 s[8:9]"
		pool = " | body: | " + body + " | s_branch back"
	)
	for name, code := range map[string]string{
		"inline":  head + body + tail,
		"sled":    head + "s_branch body" + tail + pool,
		"island":  head + "s_branch island" + tail + pool + " | island: | s_branch body",
		"gateway": head + "s_branch gateway" + tail + " | gateway: | " + far + pool,
		"moved":   "s_branch loop | s_code_end | " + head + body + tail,
	} {
		in := load(t, head+"s_sleep 1"+tail+" | v_mov_b32 v9, 9")
		in.ExploreInput()
		var r recorder
		alignment, err := align.Walk(t.Context(), in, load(t, code), &r)
		if err != nil {
			t.Fatal(err)
		}
		// A loop may come to a region by two ways.
		if got := slices.Compact(r.regions); !slices.Equal(got, []string{"s_sleep => s_wakeup v_mov_b32"}) || len(alignment.Faults) > 0 {
			t.Errorf("%s: got the regions %q and the faults %v", name, got, alignment.Faults)
		}
	}
}
