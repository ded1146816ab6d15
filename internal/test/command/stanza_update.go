package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/session"
)

// update regenerates the generated checks of a stanza that failed with mismatch.
// The rewrite has already passed the verifier.
func (s *stanza) update(ctx context.Context, src filecheck.Source, mismatch error) error {
	if s.raw || s.unchanged || !checkgen.HasBlock(src.Text) {
		return fmt.Errorf("%w\nnot updated: these checks were not generated", mismatch)
	}
	checks, err := checkgen.Stanza(ctx, s.before, s.after)
	if err != nil {
		return fmt.Errorf("%w\nnot updated: %w", mismatch, err)
	}
	text, dropped := checkgen.Replace(src.Text, checks)
	if lost := s.stillInSource(dropped); lost != "" {
		return fmt.Errorf("%w\nnot updated: %s is still in the source, and the rewriter has stopped changing it; if that is right, remove its checks yourself", mismatch, lost)
	}
	src.Text = text
	if err := s.check(ctx, src); err != nil {
		return fmt.Errorf("%w\nnot updated: this check fails even with the generated ones renewed", err)
	}
	for _, check := range dropped {
		s.Notef("%s: no longer checked: %s", s.file, check)
	}
	s.Logf("(checks of %s regenerated)", s.file)
	s.Edit(s.Path(s.file), text)
	return files.Write(s.Path(s.file), text)
}

// stillInSource returns an instruction that the old checks saw patched, and that this rewrite left as it was.
func (s *stanza) stillInSource(dropped []string) string {
	for _, check := range dropped {
		premise, isPremise := strings.CutPrefix(check, session.BeforePrefix+": ")
		if !isPremise {
			continue
		}
		mnemonic, _, _ := strings.Cut(strings.Fields(premise)[0], "{{")
		for _, line := range s.after {
			if isCopy := line.Origin != 0; isCopy && strings.HasPrefix(line.Text+" ", mnemonic+" ") {
				return line.Text
			}
		}
	}
	return ""
}
