package verify_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/testkit"
)

const storeErratum = `# A comment.
without = ["s-clause"]

[[erratum]]
name = "store-b96"
match = "global_store_b96"
where = "scope:SCOPE_SYS"

[[erratum]]
name = "add"
match = "v_add_f32"
`

func parseErrata(t testing.TB, text string) verify.Errata {
	t.Helper()
	e, err := verify.ParseErrata("errata.toml", text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func loadErrata(t testing.TB, name string) verify.Errata {
	t.Helper()
	e, err := verify.LoadErrata(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestErrataMatch(t *testing.T) {
	t.Parallel()
	comgr, rocjitsu, file := verify.Errata{}, loadErrata(t, "rocjitsu"), parseErrata(t, storeErratum)
	for _, c := range []struct {
		words                 []uint32
		comgr, rocjitsu, file string
	}{
		{[]uint32{0xbf850001}, "s-clause", "s-clause", ""},
		{[]uint32{0xbe804fc1}, "barrier-isfirst", "", "barrier-isfirst"},
		{[]uint32{0xbe804fc3}, "barrier-isfirst", "barrier-isfirst", "barrier-isfirst"},
		{[]uint32{0xbe8401e7}, "", "flat-scratch-base", ""},        // s_mov_b64 s[4:5], src_flat_scratch_base_hi
		{[]uint32{0xbe8401e6}, "", "", ""},                         // the same from src_flat_scratch_base_lo
		{[]uint32{0xee07007c, 0x020c0000, 0}, "", "", "store-b96"}, // with scope:SCOPE_SYS
		{[]uint32{0xee07007c, 0x02000000, 0}, "", "", ""},          // without
		{[]uint32{0x06000501}, "", "", "add"},                      // v_add_f32_e32
		{[]uint32{0xd5030000, 0x00020501}, "", "", "add"},          // v_add_f32_e64
		{[]uint32{0x060004fa, 0xff010101}, "", "", "add"},          // v_add_f32_dpp
		{[]uint32{0xca080101, 0x00020b04}, "", "", "add"},          // the second half of a dual instruction
		{[]uint32{0xd8e00301}, "", "", ""},                         // half an instruction
	} {
		var code []byte
		for _, w := range c.words {
			code = le.AppendUint32(code, w)
		}
		got := []string{comgr.Match(code), rocjitsu.Match(code), file.Match(code)}
		if want := []string{c.comgr, c.rocjitsu, c.file}; !slices.Equal(got, want) {
			t.Errorf("%#x matches %q, want %q", c.words, got, want)
		}
	}
}

func TestErrataText(t *testing.T) {
	t.Parallel()
	saved := "\ufeff" + strings.ReplaceAll(strings.TrimSpace(storeErratum), "\n", "\r\n")
	file := loadErrata(t, testkit.Write(t, t.TempDir(), "errata.toml", saved))
	if want := parseErrata(t, storeErratum).Text(); file.Text() != want || !strings.HasPrefix(want, "version = 1\nbase = \"comgr\"\n") {
		t.Errorf("got\n%s\nwant\n%s", file.Text(), want)
	}
	for _, e := range []verify.Errata{{}, loadErrata(t, "rocjitsu"), loadErrata(t, "none"), file} {
		again := parseErrata(t, e.Text())
		if again.Text() != e.Text() || again.Base() != e.Base() || !reflect.DeepEqual(again.List(), e.List()) {
			t.Errorf("%s changes when its text is parsed:\n%s", e.Name(), again.Text())
		}
	}
}

func TestBadErrata(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{"# A comment.", "version = 2", "errata.toml:1: version 2 is not 1"},
		{"# A comment.", `base = "rocjistu"`, `errata.toml:1: unknown base "rocjistu"; did you mean rocjitsu?`},
		{"# A comment.", `base = comgr`, "errata.toml:1: "},
		{"without", "withuot", "errata.toml:2: unknown key withuot; did you mean without?"},
		{`["s-clause"]`, "[\n\"s_clause\",\n]", `errata.toml:2: comgr has no erratum "s_clause"; did you mean s-clause?`},
		{`["s-clause"]`, `"s-clause"`, "errata.toml:2: without must be a list"},
		{`"global_store_b96"`, `"global_stor_b96"`, `errata.toml:6: "global_stor_b96" is not a gfx1250 mnemonic; did you mean global_store_b96?`},
		{`"global_store_b96"`, `"global_store_b96 v0"`, "errata.toml:6: match takes one mnemonic"},
		{`"global_store_b96"`, `"global_store_dwordx3"`, `errata.toml:6: "global_store_dwordx3" is not a gfx1250 mnemonic; did you mean global_store_b96?`},
		{`"global_store_b96"`, "96", "errata.toml:6: match must be a string"},
		{"SCOPE_SYS", "(", "errata.toml:7: where: error parsing regexp"},
		{"where", "were", "errata.toml:7: unknown key were; did you mean where?"},
		{"where", "base", "errata.toml:7: base must come before"},
		{`"store-b96"`, `"store b96"`, `errata.toml:5: the name "store b96" must be one word`},
		{`"add"`, `"store-b96"`, `errata.toml:10: there is an erratum "store-b96" already`},
		{`name = "add"`, "", "errata.toml:9: this erratum needs a name"},
		{`match = "v_add_f32"`, "", "errata.toml:9: this erratum needs a mnemonic"},
		{storeErratum, "# Nothing.", "errata.toml:1: the file is empty"},
		{storeErratum, "\n[erratum]\nname = \"x\"", "errata.toml:2: each erratum must be a table that starts with [[erratum]]"},
	} {
		if _, err := verify.ParseErrata("errata.toml", with(storeErratum, c.old, c.new)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
	if _, err := verify.LoadErrata("rocjitso"); err == nil || !strings.Contains(err.Error(), "did you mean rocjitsu?") {
		t.Errorf("a misspelt profile gives %v", err)
	}
}

func TestErrataFiles(t *testing.T) {
	const (
		system = "global_store_b96 v[0:1], v[4:6], off scope:SCOPE_SYS"
		split  = system + " ~> global_store_b64 v[0:1], v[4:5], off scope:SCOPE_SYS | global_store_b32 v[0:1], v6, off offset:8 scope:SCOPE_SYS"
		clause = "s_clause 1\nglobal_load_b32 v0, v[2:3], off | global_load_b32 v1, v[2:3], off\n"
	)
	file := verify.Options{Errata: parseErrata(t, storeErratum)}
	none, rocjitsu := verify.Options{Errata: loadErrata(t, "none")}, verify.Options{Errata: loadErrata(t, "rocjitsu")}
	multicast := verify.Options{Errata: parseErrata(t, `without = ["tensor-mask"]`)}
	check(t, []rewrite{
		{name: "cured", code: split, opts: file},
		{name: "cured wrongly", code: with(split, "offset:8", "offset:12"), opts: file, want: "effects"},
		{name: "left", code: system, opts: file, want: "residue", says: "the erratum store-b96"},
		{name: "moved", code: system + " ~> " + system, opts: file, want: "residue"},
		{name: "left in another form", code: with(system, "SYS", "DEV"), opts: file},
		{name: "changed in another form", code: strings.ReplaceAll(split, "SYS", "DEV"), opts: file, want: "untouched"},
		{name: "left in a dual instruction", code: "v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v4, v7", opts: file, want: "residue"},
		{name: "left where it cannot run", code: "s_endpgm | " + system, opts: file},
		{name: "a dropped erratum stays", code: clause, opts: file},
		{name: "a dropped erratum is cured", code: with(clause, "s_clause 1", "s_clause 1 => s_nop 0"), opts: file},
		{name: "the others are kept", code: clause + load2, opts: file, want: "residue"},
		{name: "a mask is cleared for no reason", code: tensor + " ~> " + tensorWrap, gets: spare, opts: multicast, want: "untouched state"},
		{name: "no errata", code: clause + load2, opts: none},
		{name: "no errata, and a patch", code: load2 + " ~> " + halves, opts: none, want: "untouched"},

		{name: "right for rocjitsu", code: "s_barrier_signal_isfirst -1", want: "residue", says: "(not wrong under --errata rocjitsu)"},
		{name: "right for comgr", code: "s_setreg_b32 hwreg(1), s0", opts: rocjitsu, want: "residue", says: "(not wrong under --errata comgr)"},
		{name: "wrong for both", code: load2, want: "residue", says: "residue     wrong\n"},
	})
}
