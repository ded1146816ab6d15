package reduce

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// An input is the object to be reduced, and what else its file held.
type input struct {
	object []byte
	source []byte
	bundle *bundle.Bundle
}

func (o *Options) read(ctx context.Context, s *session.Session) (in input, err error) {
	switch {
	case bundle.Is(o.Input):
		if in.bundle, err = bundle.Read(o.Input); err != nil {
			return in, err
		}
		if in.object = in.bundle.Evidence.Input; in.object == nil {
			err = fmt.Errorf("%s holds no code object: its test failed before any rewrite", o.Input)
		}
	case toolchain.IsSource(o.Input):
		if in.source, err = textfile.Read(o.Input, toolchain.MaxSource); err != nil {
			return in, err
		}
		// In place, so that it finds what it includes.
		in.object, err = s.NewTest("", &config.Config{}, s.Root).NewCall().Compile(ctx, proc.Abs("", o.Input), "input.co", nil)
	default:
		in.object, err = container.ReadObject("", o.Input)
	}
	return in, session.NotFailure(err)
}

func (o *Options) checkOutput() error {
	if _, err := os.Lstat(o.Output); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten", o.Output)
	}
	if !strings.EqualFold(filepath.Ext(o.Output), ".txtar") {
		return errors.New("-o must name a file that ends in .txtar, or hotlit run would not know what it is")
	}
	return files.Writable(o.Output)
}
