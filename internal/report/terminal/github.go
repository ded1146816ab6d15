package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
)

// annotate has GitHub Actions show an entry's failure and warnings at their file.
func (d *Display) annotate(e result.Entry) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	file := e.Name
	if root, path := os.Getenv("GITHUB_WORKSPACE"), proc.Abs("", file); root != "" && files.Within(root, path) {
		file, _ = filepath.Rel(root, path)
	}
	emit := func(level, message string) {
		properties := fmt.Sprintf("file=%s,line=%d,title=%s", property.Replace(Name(file)), max(e.Line, 1), e.Result)
		fmt.Fprintf(d.w, "::%s %s::%s\n", level, properties, data.Replace(Text(message)))
	}
	for _, warning := range e.Warnings {
		emit("warning", warning)
	}
	for _, line := range unprovenLines(e) {
		emit("notice", line)
	}
	if e.Result.Failed() {
		emit("error", e.Message)
	}
}
