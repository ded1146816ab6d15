package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// Bash runs all the lines of a test in one bash, with pipefail and the trace on, as lit does.
type Bash struct {
	Dir string
	Env proc.Env
	// Files is a directory for the script and for its record of progress.
	Files string
	// LineFile is where bash writes each line's Number before it runs the line.
	LineFile string
}

// A Source is the text of a line, and its place in the test.
type Source struct {
	Number int
	Text   string
}

// An Outcome is how far bash came.
type Outcome struct {
	// Last is the index of the line at which the test ended.
	Last int
	// Output holds what the lines printed, by index, without bash's trace.
	Output map[int]string
	// Err is like a Program's result.
	Err error
}

// ErrSyntax is the error for lines that bash cannot parse. None of them ran.
var ErrSyntax = errors.New("shell syntax error")

// Run runs the lines until one fails.
func (b Bash) Run(ctx context.Context, lines []Source) Outcome {
	script, progress := filepath.Join(b.Files, ".script"), filepath.Join(b.Files, ".progress")
	for path, text := range map[string]string{script: b.script(lines, progress), progress: "", b.LineFile: ""} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return Outcome{Err: err}
		}
	}
	output := proc.Capture{Limit: 1 << 20}
	cmd := exec.Command("bash", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.Dir, b.Env, &output, &output
	o := Outcome{Err: proc.SeeThroughShell("a command", proc.Run(ctx, cmd))}

	record, err := os.ReadFile(progress)
	if err != nil {
		return Outcome{Err: fmt.Errorf("cannot tell which lines bash ran: %w", err)}
	}
	if len(record) == 0 && errors.As(o.Err, new(proc.Exit)) {
		return syntaxError(output.String(), script, len(lines))
	}
	var hidden error
	if o.Last, hidden = readProgress(string(record)); hidden != nil {
		o.Err = hidden
	}
	o.Last = min(o.Last, len(lines)-1)
	o.Output = splitOutput(output.String(), script)
	if index, crash := reportedCrash(o.Output, o.Last); crash != nil && hidden == nil {
		o.Last, o.Err = index, crash
	}
	return o
}

// signalsByDescription has the signals of a crash, by the words that bash has for them.
var signalsByDescription = map[string]string{
	"Illegal instruction": "SIGILL", "Trace/breakpoint trap": "SIGTRAP", "Aborted": "SIGABRT",
	"Bus error": "SIGBUS", "Floating point exception": "SIGFPE", "Segmentation fault": "SIGSEGV",
}

// jobReport finds what bash prints of a program that died of a signal. Each later stage of a pipeline has an indented line.
var jobReport = sync.OnceValue(func() *regexp.Regexp {
	descriptions := strings.Join(slices.Sorted(maps.Keys(signalsByDescription)), "|")
	return regexp.MustCompile(`(?m)^bash: +(?:\d+ .*\n +)*\d+ (` + descriptions + `)`)
})

// reportedCrash returns the first line in which bash saw a program crash. "||" or "if" may have hidden its status.
func reportedCrash(output map[int]string, last int) (index int, crash *proc.Crash) {
	for index := range last + 1 {
		if m := jobReport().FindStringSubmatch(output[index]); m != nil {
			return index, &proc.Crash{Program: "a command", Cause: signalsByDescription[m[1]]}
		}
	}
	return 0, nil
}

// The script adds three kinds of entry to its record of progress.
const (
	beginsEntry  = "begins"  // and the index of a line
	endsEntry    = "ends"    // and the statuses of that line's last pipeline
	missingEntry = "missing" // and the name of a program
)

// lineMark, with an index after it, precedes what a line prints.
const lineMark = "hotlit: RUN line "

// The pieces of the script. Each takes the quoted path of the record first.
const (
	prologue = `command_not_found_handle() { builtin echo ` + missingEntry + ` "$1" >>%s; return 127; }; set -o pipefail; { `
	// oneLine also takes the line's index, text and number, and the quoted LineFile.
	// That is written over and not truncated, which costs a flush on some file systems; the numbers only grow.
	oneLine = `{ set +x; } 2>/dev/null && builtin echo ` + beginsEntry + ` %[2]d >>%[1]s && builtin echo %[4]d 1<>%[5]s && ` +
		`echo '` + lineMark + `%[2]d' >&2 && { set -x; } 2>/dev/null && { %[3]s; }`
	afterLine = ` && { builtin echo ` + endsEntry + ` "${PIPESTATUS[@]}" >>%s; } 2>/dev/null`
	// The epilogue is outside the list, since set -e acts only in a list's last member.
	epilogue = `; }; { hotlit_status=$? hotlit_stages=("${PIPESTATUS[@]}"); set +x; } 2>/dev/null; ` +
		`((hotlit_status)) || builtin echo ` + endsEntry + ` "${hotlit_stages[@]}" >>%s; builtin exit $hotlit_status` + "\n"
)

// script joins the lines as lit does, in one list, so that the same lines are
// syntax errors and set -e means the same. Line i is line i+1 of the script.
func (b Bash) script(lines []Source, progress string) string {
	// bash recurses once for each && of a list, and so a long list is made of short ones.
	const groupSize = 256
	record := proc.Quote(progress)
	var script strings.Builder
	fmt.Fprintf(&script, prologue, record)
	for i, line := range lines {
		if i > 0 {
			fmt.Fprintf(&script, afterLine, record)
			if i%groupSize == 0 {
				script.WriteString("; } &&\n{ ")
			} else {
				script.WriteString(" &&\n")
			}
		}
		fmt.Fprintf(&script, oneLine, record, i, forBash(line.Text), line.Number, proc.Quote(b.LineFile))
	}
	fmt.Fprintf(&script, epilogue, record)
	return script.String()
}

// readProgress returns the last line that began. If a line met something that
// "!" or "||" must not hide, it returns that line and an error.
func readProgress(record string) (last int, hidden error) {
	for entry := range strings.Lines(record) {
		switch kind, rest, _ := strings.Cut(strings.TrimSpace(entry), " "); kind {
		case beginsEntry:
			last, _ = strconv.Atoi(rest)
		case missingEntry:
			return last, fmt.Errorf("%s %w: no such program in PATH", rest, ErrNotStarted)
		case endsEntry:
			for field := range strings.FieldsSeq(rest) {
				if err := worseThanFailure(field); err != nil {
					return last, err
				}
			}
		}
	}
	return last, nil
}

// worseThanFailure returns an error if a status is that of a crash, or of a program that did not start.
func worseThanFailure(field string) error {
	number, _ := strconv.Atoi(field)
	status := proc.Exit(number)
	if crash, crashed := errors.AsType[*proc.Crash](proc.SeeThroughShell("a command", status)); crashed {
		return crash
	}
	return notStarted("a command", status)
}

// syntaxError finds the line of which bash complains.
func syntaxError(complaint, script string, lines int) Outcome {
	last := 0
	if m := regexp.MustCompile(`: line (\d+): `).FindStringSubmatch(complaint); m != nil {
		number, _ := strconv.Atoi(m[1])
		last = min(max(number, 1), lines) - 1
	}
	first, _, _ := strings.Cut(complaint, "\n") // the rest quotes the script
	return Outcome{Last: last, Output: map[int]string{last: withoutPlace(first, script)}, Err: ErrSyntax}
}

func splitOutput(output, script string) map[int]string {
	byLine := map[int]string{}
	for _, part := range strings.Split(output, lineMark)[1:] {
		number, printed, _ := strings.Cut(part, "\n")
		index, _ := strconv.Atoi(number)
		kept := slices.DeleteFunc(strings.SplitAfter(printed, "\n"), isTrace)
		for i, line := range kept {
			kept[i] = withoutPlace(line, script)
		}
		byLine[index] += strings.Join(kept, "")
	}
	return byLine
}

func isTrace(line string) bool {
	rest := strings.TrimLeft(line, "+")
	return rest != line && strings.HasPrefix(rest, " ")
}

// withoutPlace takes the script's name and line, which the user never sees, out of a message of bash's.
func withoutPlace(message, script string) string {
	rest, found := strings.CutPrefix(message, script+": line ")
	if !found {
		return message
	}
	return "bash" + strings.TrimLeft(rest, "0123456789")
}
