// Package doctor says whether this machine can run tests, and what would mend it.
package doctor

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

type examination struct {
	w       io.Writer
	healthy bool
}

func (e *examination) say(status, topic, text string) {
	fmt.Fprintf(e.w, "%-8s %-13s %s\n", status, topic, terminal.Text(text))
}

// need reports whether err is nil.
func (e *examination) need(topic, found string, err error) bool {
	if err != nil {
		e.healthy = false
		e.say("MISSING", topic, err.Error())
	} else {
		e.say("ok", topic, found)
	}
	return err == nil
}

// Examine prints a line for each thing that tests need, and reports whether all are there.
func Examine(ctx context.Context, w io.Writer, tools config.Tools) bool {
	e := &examination{w: w, healthy: true}
	e.say("ok", "hotlit", version.String())
	s, err := session.Open(tools, nil)
	if err != nil {
		e.need("rewriter", "", err)
		// LLVM can be examined without the rewriter.
		if s, err = session.Open(config.Tools{LLVM: tools.LLVM}, nil); err != nil {
			return false
		}
	} else {
		found := fmt.Sprintf("%v, %s %s", s.Rewriter, s.Rewriter.Kind, s.Rewriter.Path)
		found = strings.TrimSuffix(found, ", builtin ") // Its name says all, and it has no path.
		e.need("rewriter", found, s.Rewriter.Probe(ctx))
	}
	defer s.Close()
	e.tools(s.LLVM)
	if e.healthy {
		e.chain(ctx, s)
	}
	if store := cache.Open(); store == nil || os.MkdirAll(store.Dir(), 0o777) != nil || files.Writable(store.Dir()+"/probe") != nil {
		e.say("note", "cache", "no directory can be written, so every LLVM step runs; set HOTLIT_CACHE")
	} else {
		e.say("ok", "cache", store.Dir())
	}
	return e.healthy
}

func (e *examination) tools(llvm *toolchain.LLVM) {
	dir, err := llvm.Dir()
	version, _ := llvm.Version()
	if !e.need("LLVM", dir+": "+version, err) {
		return
	}
	for _, tool := range []string{"clang", "ld.lld", "llvm-mc", "llvm-objdump", "llvm-readelf"} {
		path, err := llvm.Tool(tool)
		e.need(tool, path, err)
	}
	for _, tool := range []string{"llvm-objcopy", "llvm-readobj", "yaml2obj"} {
		if path, err := llvm.Tool(tool); err != nil {
			e.say("note", tool, "absent; only some LIT files need it")
		} else {
			e.say("ok", tool, path)
		}
	}
}

// chain tries the main job on one instruction.
func (e *examination) chain(ctx context.Context, s *session.Session) {
	c := s.NewTest("", &config.Config{}, s.Root).NewCall()
	var object []byte
	err := files.Write(c.Path("probe.s"), []byte("s_clause 1\nglobal_load_b32 v0, v[2:3], off\nglobal_load_b32 v1, v[2:3], off\n"))
	if err == nil {
		object, err = c.Compile(ctx, "probe.s", "probe.co", nil)
	}
	if !e.need("compile", "a gfx1250 kernel builds", err) {
		return
	}
	_, err = runner.Within(ctx, runner.DefaultTimeout/4, func(ctx context.Context) (session.Trial, error) {
		return c.Try(ctx, object, rewriter.Task{From: hotswap.GFX1250, To: hotswap.GFX1250})
	})
	if err != nil {
		headline, _, _ := strings.Cut(err.Error(), "\n")
		e.say("note", "rewrite", "tests will fail: on a kernel with s_clause, "+headline)
	} else {
		e.say("ok", "rewrite", "s_clause is patched, and the result verifies")
	}
}
