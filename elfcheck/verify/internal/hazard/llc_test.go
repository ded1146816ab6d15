package hazard

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var (
	programs = flag.Int("programs", 150, "random programs of each theme to compare with llc")
	seed     = flag.Uint64("seed", 1, "seed of the random programs")
)

// A theme is a set of instructions, in LLVM's MIR, that can form some hazards.
//
// In a line, V is a random VGPR, V8 a tuple of eight, S and S2 the same for
// SGPRs, and N a small number. E, M and F are the implicit operands EXEC, MODE
// and FLAT_SCR. "3*" repeats a line up to three times.
type theme struct {
	name  string
	lines []string
	// vgprs is how many places there are for a VGPR operand, and spacing how far apart they are.
	vgprs, spacing int
	expert         bool
	// kinds lists the hazards that the programs must come upon.
	kinds []*Hazard
}

const (
	move        = "V = V_MOV_B32_e32 V, E"
	reciprocal  = "V = V_RCP_F32_e32 V, M, E"
	globalLoad  = "V = GLOBAL_LOAD_DWORD_SADDR S2, V, 0, 0, E"
	globalStore = "GLOBAL_STORE_DWORD_SADDR V, V, S2, 0, 0, E"
	ldsLoad     = "V = DS_READ_B32_gfx9 V, 0, 0, E"
	ldsStore    = "DS_WRITE_B32_gfx9 V, V, 0, 0, E"
	scalarLoad  = "S = S_LOAD_DWORD_IMM S2, 0, 0"
	// llc takes the LDS address for a result, so that is kept apart.
	asyncLoad = "GLOBAL_LOAD_ASYNC_TO_LDS_B32 $vgpr203, V2, 0, 0, implicit-def $asynccnt, E, implicit $asynccnt"
)

var themes = []theme{
	{
		name: "loads", vgprs: 5, spacing: 2,
		kinds: []*Hazard{&vectorLoadInFlight, &ldsLoadInFlight},
		lines: []string{
			"V = GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, $vgpr100, 0, 0, E", "V = FLAT_LOAD_DWORD $vgpr100_vgpr101, 0, 0, E, F",
			ldsLoad, ldsStore, move, "GLOBAL_INV 0, E", "S_WAIT_LOADCNT N", "S_WAIT_DSCNT N",
		},
	},
	{
		name: "replay", vgprs: 6, spacing: 2,
		kinds: []*Hazard{&vectorSourceOverwritten},
		lines: []string{
			globalLoad, globalStore, globalStore, ldsLoad, move, move, asyncLoad, "S = S_MOV_B32 0", "$exec_lo = S_MOV_B32 -1",
			"$sgpr90 = S_LOAD_DWORD_IMM $sgpr92_sgpr93, 0, 0", "S_WAIT_XCNT N", "S_WAIT_LOADCNT N", "S_WAIT_STORECNT N",
		},
	},
	{
		name: "scalar", vgprs: 4, spacing: 2,
		kinds: []*Hazard{&scalarLoadInFlight, &scalarSourceOverwritten, &scalarRunOverwritesSource},
		lines: []string{
			scalarLoad, scalarLoad, scalarLoad, "S = S_MOV_B32 S", "S_NOP 0", "S_WAIT_KMCNT N", "S_WAIT_XCNT N",
			"GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0, E",
		},
	},
	{
		name: "barrier", vgprs: 2, spacing: 2,
		kinds: []*Hazard{&barrierResultInFlight},
		lines: []string{
			"S_CMP_EQ_U32 0, 0, implicit-def $scc", "S = S_CSELECT_B32 0, 1, implicit $scc", "S_WAIT_KMCNT N", move,
			"S_BARRIER_SIGNAL_ISFIRST_IMM -1, implicit-def $scc, implicit $scc", "S_BARRIER_WAIT -1", "S_BARRIER_WAIT 2",
		},
	},
	{
		name: "matrix", vgprs: 10, spacing: 16,
		kinds: []*Hazard{&matrixResultUsed, &matrixSourceOverwritten, &matrixResultIntoF32Matrix},
		lines: []string{
			"D8 = V_WMMA_I32_16X16X64_IU8_w32_twoaddr 8, V8, 8, V8, D8, 0, 0, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X32_F16_w32_twoaddr 8, V8, 8, V8, 8, D8, 0, 0, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X64_FP8_BF8_w32_twoaddr V8, V8, 8, D8, 0, 0, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X128_FP8_FP8_w32_twoaddr V16, V16, 8, D8, 0, 0, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X4_F32_w32_twoaddr 8, V2, 8, V2, 8, D8, 0, 0, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X128_F8F6F4_f8_f4_w32_twoaddr V16, V8, 8, D8, 1, 4, 0, 0, E",
			"D8 = V_WMMA_F32_16X16X128_F8F6F4_f6_f4_w32_twoaddr V12, V8, 8, D8, 2, 4, 0, 0, E",
			"D16 = V_WMMA_F32_32X16X128_F4_w32_twoaddr V16, V8, 8, D16, 0, 0, E",
			"D8 = V_SWMMAC_F32_16X16X64_F16_w32_twoaddr 8, V8, 8, V16, D8, V, 0, 0, 0, 0, 0, E",
			"D8 = V_SWMMAC_I32_16X16X128_IU8_w32_twoaddr 8, V8, 8, V16, D8, V2, 0, 0, 0, 0, 0, E",
			move, move, move, move, move, "9*V_NOP_e32 E", "9*V_NOP_e32 E", "4*V_NOP_e32 E", "S_NOP 7", asyncLoad,
			"$vgpr200 = V_RCP_F32_e32 V, M, E", "V = V_RCP_F32_e32 $vgpr202, M, E", ldsStore,
		},
	},
	{
		name: "alu", vgprs: 4, spacing: 2,
		kinds: []*Hazard{&transcendentalResultRead, &transcendentalSourceOverwritten, &permlaneAfterCmpx},
		lines: []string{
			reciprocal, "V2 = V_SQRT_F64_e32 V2, M, E", "V = V_EXP_F32_e32 S, M, E", "S = V_S_LOG_F32_e64 0, S, 0, 0, M, E",
			move, move, "S = V_READFIRSTLANE_B32 V, E", "V_NOP_e32 E", "S_NOP 0", ldsStore, asyncLoad,
			"V_CMPX_EQ_U32_nosdst_e32 0, V, implicit-def $exec, E", "V = V_PERMLANE_BCAST_B32_e64 V, S, S, E",
		},
	},
	{
		name: "scratch-base", vgprs: 4, spacing: 2,
		kinds: []*Hazard{&scratchBaseRead},
		lines: []string{
			"$sgpr102 = S_MOV_B32 0", "$sgpr103 = V_READFIRSTLANE_B32 V, E", "$sgpr102_sgpr103 = S_MOV_B64 0",
			"S = S_MOV_B32 $src_flat_scratch_base_lo", "V = V_MOV_B32_e32 $src_flat_scratch_base_hi, E",
			"S2 = S_MOV_B64 $src_flat_scratch_base", "S = S_GETREG_B32 20, M", "S = S_GETREG_B32 21, M",
			"11*$m0 = S_MOV_B32 0", "11*S_CMP_EQ_U32 0, 0, implicit-def $scc", "9*" + move,
			"S_WAITCNT_DEPCTR 61854", "S_WAITCNT_DEPCTR 65438",
		},
	},
	{
		name: "expert", vgprs: 5, spacing: 2, expert: true,
		kinds: []*Hazard{&expertVectorResult, &expertLDSSource},
		lines: []string{
			move, move, ldsLoad, ldsStore, "V_NOP_e32 E",
			"S_WAITCNT_DEPCTR 3999", "S_WAITCNT_DEPCTR 8095", "S_WAITCNT_DEPCTR 65411", "S_WAITCNT_DEPCTR 65415",
		},
	},
}

// Each random program is emitted bare, and after LLVM's passes have made it
// safe. The bare one must have a hazard exactly if they have added something,
// and the safe one must have none.
func TestAgainstLLC(t *testing.T) {
	for _, theme := range themes {
		t.Run(theme.name, func(t *testing.T) {
			t.Parallel()
			bare, safe := theme.compile(t)
			met, clean := map[string]bool{}, 0
			for name, f := range bare {
				found := seenByLLVM22(f)
				for _, finding := range found {
					met[finding.Kind] = true
				}
				if len(found) == 0 {
					clean++
				}
				if left := seenByLLVM22(safe[name]); len(left) > 0 {
					t.Errorf("%s at %v in code that llc has made safe:\n%v", left[0].Kind, left[0].Second, safe[name])
				} else if gained := !isSubsequence(gist(safe[name]), gist(f)); gained != (len(found) > 0) {
					t.Errorf("%d hazards in\n%vwhich llc turns into\n%v", len(found), f, safe[name])
				}
			}
			for _, h := range theme.kinds {
				if !met[h.Kind] {
					t.Errorf("no program has %s", h.Kind)
				}
			}
			if t.Logf("%d of %d programs are safe", clean, len(bare)); clean == 0 {
				t.Error("no program is safe")
			}
		})
	}
}

func seenByLLVM22(f *function) []Finding {
	return slices.DeleteFunc(slices.Clone(f.hazards), func(found Finding) bool { return found.Doubt == LLVM22Misses })
}

// gist returns a function's instructions, less what differs only by their addresses and what llc puts at an entry and an end.
func gist(f *function) (list []string) {
	for _, in := range f.insts {
		if _, branches := in.Target(); !branches && in.Op != isa.S_SETREG_IMM32_B32 && in.Op != isa.S_SENDMSG {
			list = append(list, in.String())
		}
	}
	return list
}

// isSubsequence allows for the needless waits that llc removes.
func isSubsequence(part, whole []string) bool {
	for _, line := range whole {
		if len(part) > 0 && part[0] == line {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func (th *theme) compile(t *testing.T) (bare, safe map[string]*function) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	var source strings.Builder
	for i := range *programs {
		fmt.Fprintf(&source, "---\nname: f%d\nmachineFunctionInfo: {isEntryFunction: true}\nbody: |\n%s...\n", i, th.program(rng))
	}
	llc := func(mir []byte, args ...string) []byte {
		return pipe(t, mir, "llc", append(args, "-x", "mir", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250")...)
	}
	emit := func(mir []byte) map[string]*function {
		return functionsOf(t, llc(mir, "-start-after=post-RA-hazard-rec", "-amdgpu-enable-delay-alu=0", "-filetype=obj"))
	}
	mir := []byte(source.String())
	// One run of the hazard pass can leave a hazard, or make one.
	const passes = "-run-pass=si-insert-waitcnts,post-RA-hazard-rec,post-RA-hazard-rec"
	return emit(mir), emit(llc(mir, passes, fmt.Sprint("-amdgpu-expert-scheduling-mode=", th.expert)))
}

// program returns three short blocks. The middle one may be skipped, or be a loop.
func (th *theme) program(rng *rand.Rand) string {
	blocks := [3][]string{}
	if th.expert {
		blocks[0] = []string{"S_SETREG_IMM32_B32 2, 2074, implicit-def $mode, M"}
	}
	afterWait := false
	for i := range blocks {
		for range 1 + rng.IntN(2) {
			line := th.lines[rng.IntN(len(th.lines))]
			// llc merges waits that are next to each other.
			if isWait := strings.HasPrefix(line, "S_WAIT"); !isWait || !afterWait {
				blocks[i], afterWait = append(blocks[i], line), isWait
			}
		}
	}
	switch rng.IntN(4) {
	case 0:
		blocks[0] = append(blocks[0], "S_CBRANCH_EXECZ %bb.2, E")
	case 1:
		blocks[1] = append(blocks[1], "S_CBRANCH_EXECZ %bb.1, E")
	}
	blocks[2] = append(blocks[2], "S_ENDPGM 0")
	var body strings.Builder
	for i, lines := range blocks {
		fmt.Fprintf(&body, "  bb.%d:\n", i)
		for _, line := range lines {
			body.WriteString(th.expand(rng, line))
		}
	}
	return body.String()
}

var placeholder = regexp.MustCompile(`\b([VSDNEMF])(\d*)\b`)

// expand fills in a line's placeholders. D is like V, but the same throughout the line.
func (th *theme) expand(rng *rand.Rand, line string) string {
	times := 1
	if most, rest, repeats := strings.Cut(line, "*"); repeats {
		n, _ := strconv.Atoi(most)
		times, line = 1+rng.IntN(n), rest
	}
	// The last place has the same number as the first, in another bank.
	vgpr := func() int {
		if place := rng.IntN(th.vgprs); place < th.vgprs-1 {
			return place * th.spacing
		}
		return isa.BankSize
	}
	result := vgpr()
	line = placeholder.ReplaceAllStringFunc(line, func(word string) string {
		width, _ := strconv.Atoi(word[1:])
		switch word[0] {
		case 'V':
			return tuple("vgpr", vgpr(), width)
		case 'D':
			return tuple("vgpr", result, width)
		case 'S':
			return tuple("sgpr", 2*rng.IntN(5), width)
		case 'N':
			return strconv.Itoa(rng.IntN(4) / 2)
		}
		return "implicit $" + map[string]string{"E": "exec", "M": "mode", "F": "flat_scr"}[word]
	})
	return strings.Repeat("    "+line+"\n", times)
}

func tuple(kind string, first, width int) string {
	var names []string
	for i := range max(width, 1) {
		names = append(names, kind+strconv.Itoa(first+i))
	}
	return "$" + strings.Join(names, "_")
}
