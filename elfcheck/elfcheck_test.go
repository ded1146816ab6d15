package elfcheck_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/testkit"
)

const hip = `__attribute__((device)) float scale = 2;
extern "C" __attribute__((global)) void add(float *p, int n) { p[n] += scale; }
extern "C" __attribute__((global)) void clear(float *p) { *p = 0; }
`

const bare = `.kernel a.b
.amdhsa_inst_pref_size 7
.amdhsa_group_segment_fixed_size 512
.metadata .cluster_dims: [2, 1, 1]
.metadata .uses_dynamic_stack: false
v_mov_b32 v40, s9
`

func parse(t testing.TB, data []byte) *elfcheck.Object {
	t.Helper()
	o, err := elfcheck.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func readelf(t *testing.T, data []byte, flag string) string {
	t.Helper()
	out, err := exec.Command(testkit.Tool(t, "llvm-readelf"), flag, testkit.Write(t, t.TempDir(), "k.co", data)).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// matches returns the submatches of each line that fits pattern, of which there must be some.
func matches(t *testing.T, pattern, text string) [][]string {
	t.Helper()
	found := regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1)
	if len(found) == 0 {
		t.Fatalf("no %s in:\n%s", pattern, text)
	}
	return found
}

func TestAgreesWithReadelf(t *testing.T) {
	for name, data := range map[string][]byte{
		"HIP":         testkit.Compile(t, "k.hip", hip),
		"debug":       testkit.Compile(t, "k.hip", hip, "-g"),
		"relocatable": testkit.Compile(t, "k.s", bare, "-c"),
	} {
		t.Run(name, func(t *testing.T) {
			o := parse(t, data)
			var sections []elfcheck.Section
			for _, m := range matches(t, `^ +\[ *[1-9]\d*\] (\S+) +(\S+) +(\w{16}) \w+ (\w+) \w\w +([A-Z]*) `, readelf(t, data, "-S")) {
				addr, _ := strconv.ParseUint(m[3], 16, 64)
				size, _ := strconv.ParseUint(m[4], 16, 64)
				sections = append(sections, elfcheck.Section{Name: m[1], Type: m[2], Flags: m[5], Address: addr, Size: size})
			}
			if diff := cmp.Diff(sections, o.Sections); diff != "" {
				t.Errorf("sections (-readelf +elfcheck):\n%s", diff)
			}

			header := matches(t, `(?s)ABI Version: +(\d+).*Flags: +(\w+), (\w+)`, readelf(t, data, "-h"))[0]
			exprs := []string{"abi=" + header[1], "flags=" + header[2], "mach=" + header[3]}
			for _, m := range matches(t, `^ +[1-9]\d*: (\w+) +\d+ (\w+) +\w+ +\w+ +\w+ ([^. ]\S*)$`, readelf(t, data, "-s")) {
				exprs = append(exprs, "symbol:"+m[3]+"="+m[2])
				if m[2] == "FUNC" {
					exprs = append(exprs, "kernel:"+m[3]+".entry=0x"+m[1])
				}
			}
			notes := readelf(t, data, "-n")
			exprs = append(exprs, "target="+matches(t, `^amdhsa.target: +(\S+)`, notes)[0][1])
			kernel := -1
			for _, m := range matches(t, `^  ([- ]) (\.\w+): *(\S*)$`, notes) {
				if m[1] == "-" {
					kernel++
				}
				if m[3] != "" && m[3] != "OpenCL" {
					exprs = append(exprs, fmt.Sprintf("note:amdhsa.kernels[%d]%s=%s", kernel, m[2], m[3]))
				}
			}
			if err := o.Check(exprs...); err != nil {
				t.Error(err)
			}
			if len(o.Kernels) != kernel+1 {
				t.Errorf("%d kernels, but readelf has %d", len(o.Kernels), kernel+1)
			}
		})
	}
}

func TestCheck(t *testing.T) {
	o := parse(t, testkit.Compile(t, "k.s", bare))
	for _, expr := range strings.Fields(`mach=gfx1250 mach!=gfx1251 flags=1353 flags!=0x54a abi=4 osabi=64
		target=amdgcn-amd-amdhsa-unknown-gfx1250 target!=amdgcn-amd-amdhsa--gfx1250:xnack+
		note:amdhsa.target=amdgcn-amd-amdhsa-unknown-gfx1250 note:amdhsa.version=[1,2] note:amdhsa.version[1]=0x2
		note:amdhsa.kernels[1]=absent note:amdhsa.printf=absent note:amdhsa.kernels[0].name=a.b
		section:.text=PROGBITS section:.text!=NOBITS section:.pool=absent section:.text!=absent
		symbol:a.b=FUNC symbol:a.b.kd=OBJECT symbol:a.b.stub=absent
		kernel:a.b.vgprs=48 kernel:a.b.vgpr_blocks=2 kernel:a.b.vgpr_count=41 kernel:a.b.sgpr_count!=11
		kernel:a.b.inst_pref_size=7 kernel:a.b.group_segment_fixed_size=512 kernel:a.b.wavefront_size32=1
		kernel:a.b.entry_offset!=-1 kernel:a.b.cluster_dims[0]=2 kernel:a.b.gfx1250_revision=absent kernel:c.entry=absent`) {
		if err := o.Check(expr); err != nil {
			t.Errorf("%s: %v", expr, err)
		}
		opposite := strings.Replace(strings.Replace(expr, "=", "!=", 1), "!!", "", 1)
		if _, ok := errors.AsType[*elfcheck.Mismatch](o.Check(opposite)); !ok {
			t.Errorf("%s: got %v, want a mismatch", opposite, o.Check(opposite))
		}
	}
}

func TestMismatchShowsEveryDifference(t *testing.T) {
	err := parse(t, testkit.Compile(t, "k.s", bare)).Check("mach=gfx942", "abi=4", "section:.data=PROGBITS", "flags!=0x549")
	want := &elfcheck.Mismatch{
		Want: map[string]string{"mach": "gfx942", "section:.data": "PROGBITS", "flags": "not 0x549"},
		Got:  map[string]string{"mach": "gfx1250", "section:.data": "absent", "flags": "0x549"},
	}
	if diff := cmp.Diff(want, err); diff != "" {
		t.Fatal(diff)
	}
	matches(t, `(?s)-[^\n]*"mach":[^\n]*"gfx942".*\+[^\n]*"mach":[^\n]*"gfx1250"`, err.Error())
}

func TestMistakesAreNotMismatches(t *testing.T) {
	o := parse(t, testkit.Compile(t, "k.s", bare))
	for _, expr := range strings.Fields(`mach mach= =1 mach==gfx1250 machine=gfx1250 section:=NULL
		mach!=gfx125O flags!=x549 target!=amdgcn-amd-amdsha--gfx1250 target!=amdgcn-amd-amdhsa--gfx125
		section:.txet!=NOBITS section:.text!=PROGBIT symbol:ab!=OBJECT symbol:a.b!=func
		note:amdhsa.traget!=x note:amdhsa.traget=absent note:name=absent note:amdhsa.version[x]=1 note:amdhsa.target[0]=1
		note:amdhsa.version!=1 note:amdhsa.kernels[0].uses_dynamic_stack!=ture note:amdhsa.kernels[3].name!=x
		kernel:a.b.vgpr_cuont=1 kernel:c.vgpr_cuont=1 kernel:c.vgpr_count!=1 kernel:a=1 kernel:a.b.entry_offset=x`) {
		err := o.Check("mach=gfx942", expr)
		if _, mismatch := errors.AsType[*elfcheck.Mismatch](err); err == nil || mismatch || !strings.Contains(err.Error(), expr) {
			t.Errorf("%s: got %v, want an error that quotes it and is no mismatch", expr, err)
		}
	}
	if o.Check() == nil {
		t.Error("checking nothing passes")
	}
}

func TestOpenNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	huge := testkit.Write(t, dir, "huge.co", "")
	if err := os.Truncate(huge, elfcheck.MaxSize+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		huge:                                    "over the limit",
		testkit.Write(t, dir, "text.co", "abc"): "not an ELF file",
		dir + "/missing.co":                     "missing.co: ",
	} {
		if _, err := elfcheck.Open(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%s) = %v, want the path and %q", path, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testkit.Compile(f, "k.s", bare), "kernel:a.b.cluster_dims[0]!=2")
	f.Add(testkit.Compile(f, "k.s", bare, "-c"), "note:amdhsa.kernels[0].name=a.b")
	f.Fuzz(func(t *testing.T, data []byte, expr string) {
		o, err := elfcheck.Parse(data)
		if err != nil {
			return
		}
		opposite := strings.Replace(strings.Replace(expr, "=", "!=", 1), "!!=", "=", 1)
		if o.Check(expr) == nil && o.Check(opposite) == nil {
			t.Errorf("both %s and %s hold", expr, opposite)
		}
	})
}
