package proc

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestCaptureKeepsBothEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var c Capture
		var all []byte
		for range random.IntN(8) {
			chunk := make([]byte, random.IntN(3*logEnds)>>random.IntN(8))
			for i := range chunk {
				chunk[i] = byte(random.Uint32())
			}
			_, _ = c.Write(chunk)
			all = append(all, chunk...)
		}
		want := string(all)
		if dropped := len(all) - 2*logEnds; dropped > 0 {
			want = fmt.Sprintf("%s\n[%d bytes of output left out]\n%s", all[:logEnds], dropped, all[len(all)-logEnds:])
		}
		if c.String() != want || c.Whole() != (len(all) <= 2*logEnds) {
			t.Fatalf("%d bytes were kept wrongly", len(all))
		}
	}
}

func TestQuoteSurvivesAShell(t *testing.T) {
	words := []string{"", "plain", "two words", "it's", `$HOME \ "x" *`, "a\nb'\x1b\\", "\xff", "ü", "~", "#"}
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+Quote(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
