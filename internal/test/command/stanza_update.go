package command

import (
	"context"
	"fmt"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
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
