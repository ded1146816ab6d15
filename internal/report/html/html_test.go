package html

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
)

var keep = flag.String("keep", "", "write the page of 20,000 objects to this file, to look at it")

// markupName would show as an image, and end the page's data, if it were not kept as text.
const markupName = `</script><img src=x onerror="document.title='ran'">&amp;.co`

// wrongObject has failed with one finding, whose site has a marked instruction.
func wrongObject(name, mnemonic string, size int64) result.Entry {
	site := &result.Site{Before: []result.Line{{Address: 0x10, Text: mnemonic + " v[0:1], v2"}}}
	for i := range uint64(10) {
		site.After = append(site.After, result.Line{Address: 0x3000 + 8*i, Text: "v_add_nc_u32_e32 v183, v157, v116", Marked: i == 4})
	}
	cause := result.CauseCount{Cause: result.Cause{Class: result.ClassWrong, Rule: "values", Mnemonic: mnemonic, Kind: "differs"}, Sites: 1,
		Finding: &result.Finding{Kernel: name, Address: 0x10, Instruction: mnemonic, Reason: "it differs in " + name, Site: site}}
	trial := result.Trial{Outcome: result.Wrong, CPU: time.Duration(size) * 70, PeakMemory: 12<<20 + 5*size}
	other := result.Trial{Outcome: result.Patched, CPU: time.Duration(size) * 20, PeakMemory: 12<<20 + 2*size}
	return result.Entry{Name: name, Result: result.Fail, Rerun: "hotlit audit " + name,
		Failures: []result.Failure{{Message: name, Causes: []result.CauseCount{cause}}},
		Object:   &result.Object{SHA256: name, Size: size, Trial: trial, Against: &result.Comparison{Trial: other}}}
}

func render(t *testing.T, objects []result.Entry) []byte {
	t.Helper()
	var page bytes.Buffer
	r := &result.Report{Rewriter: result.Rewriter{Description: "new/build"}, Against: &result.Rewriter{Description: "old/build"}, Objects: objects}
	if err := Write(&page, r); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func TestTwentyThousandFailuresFitInTenMegabytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	objects := make([]result.Entry, 20000)
	for i := range objects {
		name := fmt.Sprintf("/opt/rocm/lib/%d/%s%d.co", i, strings.Repeat("Cijk_Ailk_", rng.IntN(60)), i)
		objects[i] = wrongObject(name, fmt.Sprint("v_op", rng.IntN(1000)), 2000<<rng.IntN(15)+rng.Int64N(200000))
	}
	page := render(t, objects)
	t.Logf("%d bytes", len(page))
	if len(page) >= 10e6 || !bytes.Contains(page, []byte("_19999.co")) {
		t.Errorf("the page has %d bytes, or lacks the last object", len(page))
	}
	if *keep != "" {
		if err := os.WriteFile(*keep, page, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// browse returns a page's document after its script has run in Chromium, without that script and its data.
func browse(t *testing.T, page []byte, query string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(file, page, 0o666); err != nil {
		t.Fatal(err)
	}
	args := append(strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --dump-dom`), "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 { // Chromium's sandbox does not start for root.
		args = append(args, "--no-sandbox")
	}
	document, err := exec.CommandContext(t.Context(), "chromium", append(args, "file://"+file+query)...).Output()
	if err != nil {
		t.Fatalf("chromium: %v (make test installs what the tests need)", err)
	}
	body, _, _ := strings.Cut(string(document), `<script id="data"`)
	return body
}

func TestThePageFiltersAndKeepsNamesAsText(t *testing.T) {
	known := wrongObject("known.co", "ds_load", 2000)
	known.Result, known.Failures[0].Causes[0].Known = result.XFail, true
	mended := result.Entry{Name: "mended.co", Result: result.XPass, Mended: wrongObject("mended.co", "v_gone", 1).Failures}
	page := render(t, []result.Entry{wrongObject(markupName, "ds_load", 1000), wrongObject("other.co", "v_other", 3000), known, mended})
	if !bytes.HasPrefix(page, []byte(Start)) {
		t.Errorf("the page starts with %.60q", page)
	}

	document := browse(t, page, "?filter=DS_load")
	for _, want := range []string{
		`<title>hotlit audit: failed</title>`,
		`role="status">2 of 4<`,
		`<td class="words">&lt;/script&gt;&lt;img src=x onerror="document.title='ran'"&gt;&amp;amp;.co</td>`,
		`<section id="new" class="causes">`, `<section id="known" class="causes">`, `<section id="mended" class="causes" hidden="">`,
		`hidden="">\s*<summary><code>wrong: values v_other`,
		`<p class="marked"><i>0x3020</i>`,
		`id="time"[^>]* data-points="4"`, `id="memory"[^>]* data-points="4"`,
	} {
		if !regexp.MustCompile(want).MatchString(document) {
			t.Errorf("the page does not match %q", want)
		}
	}
	if loads := regexp.MustCompile(`<(img|link|iframe)|url\(|href="[^#]`).FindString(regexp.MustCompile(`title="[^"]*"`).ReplaceAllString(document, "")); loads != "" {
		t.Errorf("the page would load something: %s", loads)
	}
}

func TestTheMatrixTellsMissedFromImpossible(t *testing.T) {
	var page strings.Builder
	err := Write(&page, &result.Report{Tests: []result.Entry{}, Coverage: result.Coverage{
		{Name: "one", Sites: 3, Forms: []result.Reach{{Name: "had", Sites: 3}, {Name: "lacked", Example: "s_clause 0x3f"}},
			Surroundings: []result.Reach{{Name: "far", Sites: 3}, {Name: "loop", Example: "in a loop"}}},
		{Name: "two", Sites: 1, Surroundings: []result.Reach{{Name: "loop", Sites: 1}}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`1/2<td class="cell good">3<td class="cell bad" title="in a loop">0`, `<td class="cell"><td class="cell good">1`, "s_clause 0x3f"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
