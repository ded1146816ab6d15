package session

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

// Inputs hears of what a test reads, so that its result can be reused while all of that stays the same.
type Inputs interface {
	// File is given the absolute path of a file or a directory, which need not exist.
	File(path string)
	// Variable is given the name of a variable that the test has from its caller.
	Variable(name string)
	// Unknown is told why the test may read what nobody has heard of.
	Unknown(why string)
}

// Uses reports a command's words, any of which may name a file that the test reads.
func (t *Test) Uses(dir string, words ...string) {
	if t.Inputs == nil {
		return
	}
	for _, word := range words {
		for _, name := range namesIn(word) {
			if name != "" && name != "/" && !strings.ContainsAny(name, "\x00\n") {
				t.Inputs.File(proc.Abs(dir, name))
			}
		}
	}
}

// namesIn returns the parts of a word that could name a file, as in --flag=FILE, -fFILE, @FILE and FILE#2.
func namesIn(word string) []string {
	outer, _ := container.Split(word)
	names := []string{word, outer, strings.TrimPrefix(word, "@")}
	if _, value, found := strings.Cut(word, "="); found {
		names = append(names, value)
	}
	if slash := strings.IndexByte(word, '/'); strings.HasPrefix(word, "-") && slash > 0 {
		names = append(names, word[slash:], word[min(len("-f"), slash):])
	}
	return names
}

// UsesVariable reports that the test depends on a variable's value.
func (t *Test) UsesVariable(name string) {
	if t.Inputs != nil {
		t.Inputs.Variable(name)
	}
}

// UsesUnknown reports that the test may read files which hotlit cannot see. why follows the test's name in a message.
func (t *Test) UsesUnknown(why string) {
	if t.Inputs != nil {
		t.Inputs.Unknown(why)
	}
}

// LookPath finds a program. The test depends on that, and on there being none of its name earlier in PATH.
func (c *Call) LookPath(name string) (string, error) {
	found, err := c.Env.LookPath(c.Dir, name)
	switch {
	case c.Inputs == nil:
	case filepath.Base(name) != name:
		c.Inputs.File(c.Path(name))
	default:
		c.Inputs.Variable("PATH")
		for _, dir := range filepath.SplitList(c.Env.Get("PATH")) {
			candidate := filepath.Join(c.Path(dir), name)
			c.Inputs.File(candidate)
			if candidate == found {
				break
			}
		}
	}
	return found, err
}

// plainUtilities read no file but those that their arguments name, and start no program.
var plainUtilities = strings.Fields(`[ basename cat chmod cmp cp cut dd diff dirname echo false grep head ls
	mkdir mv od printf rm sed seq sleep sort tail tee test touch tr true uniq wc`)

// sedReads finds what may be one of sed's commands that read a file or run a program, or a script in a file.
var sedReads = lazy.Regexp(`^-\w*f|^--file|(^(-\w*e|--expression=)?|[;{}\n!$/\d])\s*([rR][\s./]|e(\s|;|$))|^s.*\W[gpiImM\d]*e[gpiImM\d]*(;|$)`)

// usesProgram accounts for a program that is about to run with the call's arguments.
func (c *Call) usesProgram(path string) {
	if c.Inputs == nil || c.LLVM.Follows(path) {
		return
	}
	name := filepath.Base(path)
	isScript := files.HasPrefix(path, "#!")
	isPlain := slices.Contains(plainUtilities, name) && !isScript
	scriptReads := func(word string) bool {
		_, notAFile := os.Stat(c.Path(word))
		return notAFile != nil && sedReads().MatchString(word)
	}
	if !isPlain || name == "sed" && slices.ContainsFunc(c.Args, scriptReads) {
		c.UsesUnknown(fmt.Sprintf("it runs %s, and hotlit cannot see what that reads", name))
	}
}

// toolReads returns what accounts for the steps of LLVM's tools, or nil if nobody listens.
func (t *Test) toolReads() toolchain.ReadsFunc {
	if t.Inputs == nil {
		return nil
	}
	return func(tool string, paths []string, all bool) {
		for _, path := range paths {
			t.Inputs.File(path)
		}
		if !all {
			t.UsesUnknown(fmt.Sprintf("it runs %s with flags or includes that hotlit cannot follow", tool))
		}
	}
}
