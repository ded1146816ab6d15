package toolchain

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

// scratchMark stands for Step.Scratch in keys and stored text.
const scratchMark = "\x00scratch\x00"

// A step's keys cover the tool, the arguments, the environment and the inputs.
type keys struct {
	// anywhere leaves out the places, so that an entry answers on another machine.
	// here has them, and is for a result that mentions one.
	anywhere, here string
	places         []string
}

// keysOf is not ok if the step could read what the keys do not cover.
func keysOf(tool string, id *identity, s Step, p plan, stdin []byte) (k keys, ok bool) {
	if p.clang && (s.Env.Get("CCC_OVERRIDE_OPTIONS") != "" || s.Env.Get("COMPILER_PATH") != "") {
		return k, false
	}
	inputs, ok := p.digest(s.Dir, stdin)
	if !ok {
		return k, false
	}
	withoutScratch := func(text string) string {
		if s.Scratch == "" {
			return text
		}
		return strings.ReplaceAll(text, s.Scratch, scratchMark)
	}
	parts := []string{"step", id.hash, inputs}
	k.places = []string{filepath.Dir(filepath.Dir(tool)), withoutScratch(s.Dir)}
	for _, arg := range s.Args {
		arg = withoutScratch(arg)
		if place := p.placeIn(arg); place != "" {
			k.places = append(k.places, place)
			// The number tells whether two arguments have the same place.
			arg = strings.Replace(arg, place, fmt.Sprintf("\x00%d\x00", slices.Index(k.places[2:], place)), 1)
		}
		parts = append(parts, arg)
	}
	for _, entry := range s.Env.Only(steersTools) {
		parts = append(parts, withoutScratch(entry))
	}
	k.anywhere = files.HashStrings(parts...)
	k.here = files.HashStrings(append([]string{k.anywhere}, k.places...)...)
	return k, true
}

// keyFor returns the key under which an entry may be stored.
func (k keys) keyFor(entry []byte) string {
	for _, place := range k.places {
		if filepath.IsAbs(place) && (!plainlySpelled(place) || bytes.Contains(entry, []byte(place))) {
			return k.here
		}
	}
	return k.anywhere
}

// placeIn returns the directory in an argument that names a source or a directory of includes by its absolute path.
func (p plan) placeIn(arg string) string {
	place := ""
	if dir := strings.TrimPrefix(arg, "-I"); slices.Contains(p.includes, dir) {
		place = dir
	} else if slices.ContainsFunc(p.sources, func(src source) bool { return src.path == arg }) {
		place = filepath.Dir(arg)
	}
	if !filepath.IsAbs(place) || !strings.Contains(arg, place) {
		return ""
	}
	return place
}

// plainlySpelled reports whether a tool would write a path as it is, with nothing escaped or tidied away.
func plainlySpelled(path string) bool {
	needsEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	return filepath.Clean(path) == path && !strings.ContainsFunc(path, needsEscape)
}

// idleVariables are known not to change what a tool produces, except through
// files that the key covers, such as the libraries that LD_LIBRARY_PATH selects.
var idleVariables = strings.Fields(`WORK TMPDIR TMP TEMP TEMPDIR PWD OLDPWD HOME PATH LD_LIBRARY_PATH LLVM_PATH
	TERM SSH_AUTH_SOCK LIT_CURRENT_TESTCASE FILECHECK_OPTS`)

func steersTools(key string) bool {
	idle := slices.Contains(idleVariables, key) || strings.HasSuffix(key, "_SYMBOLIZER_PATH")
	return !idle && !strings.HasPrefix(key, "HOTLIT_") && !strings.HasPrefix(key, "AMD_COMGR_")
}
