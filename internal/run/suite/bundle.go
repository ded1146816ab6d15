package suite

import (
	"os"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/script"
)

// bundle saves the first failure that is not a known one, if there is any.
func (o *Options) bundle(a Attempt, entry *result.Entry) {
	isNew, failure := o.Known.FirstNew(a.Test.File, *entry, a.Err)
	if !isNew {
		return
	}
	b, cfg := bundle.Of(a.Test, failure, entry), a.Test.Config
	if text, err := files.Read(a.Test.File, script.MaxSize); err == nil {
		b.Script = &bundle.Script{Text: text, CI: o.CI, Verify: a.Test.Verify, Isolate: o.Isolate, KeepGoing: a.Test.KeepGoing, Repeat: o.Repeat,
			Features: cfg.Features, Errata: cfg.Errata, Triggers: cfg.Triggers, Allow: cfg.Allow, Strict: cfg.Defaults.Strict,
			Substitutions: cfg.Substitutions, Variables: rewriter.Variables(os.Environ())}
	}
	b.Save(o.Bundles, entry)
}
