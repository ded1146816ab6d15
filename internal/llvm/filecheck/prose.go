package filecheck

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

var (
	// keywords belong to lit or start a FileCheck comment.
	keywords = strings.Fields("RUN COM REQUIRES UNSUPPORTED XFAIL DEFINE REDEFINE ALLOW_RETRIES")
	// proseLabels start remarks, even about an instruction.
	proseLabels = strings.Fields(`NOTE NOTES NB TODO FIXME XXX HACK BUG WARNING IMPORTANT CAUTION SEE EXAMPLE USAGE
		WHY REASON NOLINT SCC VCC EXEC M0 PC MODE`)
	commonPrefixes = strings.Fields("BEFORE DISASM ASM OBJDUMP READELF")

	sentenceWords = strings.Fields(`a an the this that these it its is are was be has have we of to in on at by for with
		from and or but if when so as must should can will does here there because only still`)
	operandWords = strings.Fields("off offen idxen null exec vcc scc clamp gds nv")

	plainWord   = lazy.Regexp(`^[A-Za-z][a-z]+[,.]?$`)
	instruction = lazy.Regexp(`^(?:[sv]|ds|t?buffer|global|flat|scratch|image|tensor|cluster)_\w+`)
	register    = lazy.Regexp(`^[sv]\d+$`)
	regexBlock  = lazy.Regexp(`\{\{.+\}\}|\[\[[#$]?[A-Z]\w*(?::.+)?\]\]`)
	// toolOutput is a lone identifier or symbol, or a key and its value.
	toolOutput = lazy.Regexp(`^(?:\w+_\w+$|<.+>|(?:- )?\.[a-z]|[A-Za-z/]+: |\w+: [A-Z]|SUCCESS$|ERROR$)`)
)

func hasBlock(text string) bool { return strings.Contains(text, "{{") || strings.Contains(text, "[[") }

// isProse reports whether text is clearly a remark.
func isProse(text string) bool {
	words := strings.Fields(strings.ToLower(text))
	if hasBlock(text) || len(words) <= 1 {
		return false
	}
	isSentenceWord := func(w string) bool { return slices.Contains(sentenceWords, w) }
	return strings.HasSuffix(text, ".") || slices.ContainsFunc(words, isSentenceWord)
}

// isPattern reports whether text is clearly a pattern.
func isPattern(text string) bool {
	isEnglish := func(w string) bool {
		return plainWord().MatchString(w) && !slices.Contains(operandWords, strings.TrimSuffix(w, ","))
	}
	isKnownOutput := strings.HasPrefix(text, "RESULT: ") || strings.HasPrefix(text, "file format ")
	if hasBlock(text) || isKnownOutput {
		return true
	}
	return instruction().MatchString(text) && !isProse(text) && !slices.ContainsFunc(strings.Fields(text), isEnglish)
}
