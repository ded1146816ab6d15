// Package builtin is a gfx1250 B0-to-A0 rewriter in pure Go.
//
// It is an independent reference for testing, not comgr, and its output has
// never run on a GPU. What it cannot patch safely it refuses, by name and address.
package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

// New returns the rewriter. It keeps no state between requests.
func New() hotswap.Rewriter { return rewriter{forA0: patchesForA0} }

type rewriter struct{ forA0 []patch }

// A job is what a request asks to have done.
type job struct {
	patches     []patch
	toA0        bool
	wantStubs   bool
	stubSymbols bool
	log         *logger
}

// A badArgument is a refusal with status InvalidArgument. Any other has status Error.
type badArgument struct{ error }

func (r rewriter) Rewrite(ctx context.Context, req hotswap.Request) (hotswap.Result, error) {
	start := time.Now()
	var log *logger
	if switchedOn(req, "AMD_COMGR_EMIT_VERBOSE_LOGS") {
		log = new(logger)
	}
	object, err := r.rewrite(ctx, req, log)
	if ctx.Err() != nil {
		return hotswap.Result{}, context.Cause(ctx)
	}
	result := hotswap.Result{Object: object}
	if err != nil {
		result.Status, result.Reason = hotswap.Error, err.Error()
		if errors.As(err, new(badArgument)) {
			result.Status = hotswap.InvalidArgument
		}
		log.refusal(err)
	}
	result.Log, result.Usage.Wall = log.String(), time.Since(start)
	return result, nil
}

func (r rewriter) rewrite(ctx context.Context, req hotswap.Request, log *logger) ([]byte, error) {
	j, err := r.newJob(req, log)
	if err != nil {
		return nil, badArgument{err}
	}
	if j.patches == nil && !j.wantStubs {
		return bytes.Clone(req.Object), nil
	}
	file, err := codeobj.Parse(req.Object)
	if err != nil {
		return nil, badArgument{err}
	}
	switch text := file.Section(".text"); {
	case text == nil:
		return nil, badArgument{errors.New("no .text section found")}
	case len(text.Data) > 0:
		return j.run(ctx, file)
	}
	if err := checkDataOnly(file); err != nil {
		return nil, badArgument{fmt.Errorf(".text is empty, but the object is not data alone: %w", err)}
	}
	log.printf("accepted data-only code object with empty .text; returning a byte-identical copy.")
	return bytes.Clone(req.Object), nil
}

// newJob checks the arguments in comgr's order.
func (r rewriter) newJob(req hotswap.Request, log *logger) (*job, error) {
	const knownFlags = hotswap.EntryTrampolines | hotswap.StrictMode
	switch {
	case req.NullArgs:
		return nil, errors.New("the arguments are null")
	case req.Options != nil && req.Options.Size < hotswap.OptionsSize:
		return nil, fmt.Errorf("the options have size %d, less than %d", req.Options.Size, hotswap.OptionsSize)
	case req.Flags()&^knownFlags != 0:
		return nil, fmt.Errorf("unknown option flags %#x", uint64(req.Flags()&^knownFlags))
	case len(req.Object) == 0:
		return nil, errors.New("the input has no bytes")
	}
	from, to, err := hotswap.ParsePair(req.Source, req.Target)
	if err != nil {
		return nil, err
	}
	j := &job{wantStubs: req.Flags()&hotswap.EntryTrampolines != 0, log: log}
	switch {
	case from.Stepping == hotswap.B0 && to.Stepping == hotswap.A0:
		j.patches, j.toA0 = r.forA0, true
	case to.Stepping == hotswap.B0 && req.Flags()&hotswap.StrictMode != 0:
		j.patches = patchesForStrictB0
	}
	fastPath := from.Stepping == hotswap.B0 && j.patches == nil
	j.stubSymbols = !fastPath || switchedOn(req, "AMD_COMGR_HOTSWAP_ENTRY_STUB_SYMBOLS")
	return j, nil
}

// run is the order of work on an object that has code.
func (j *job) run(ctx context.Context, file *codeobj.File) ([]byte, error) {
	prog, err := load(ctx, file, j.patches)
	if err != nil {
		return nil, err
	}
	p := newPlan(j, prog)
	if err := p.applyPatches(ctx); err != nil {
		return nil, err
	}
	if err := p.route(); err != nil {
		return nil, err
	}
	if j.wantStubs {
		if err := p.addStubs(); err != nil {
			return nil, err
		}
	}
	return p.write()
}

func switchedOn(req hotswap.Request, name string) bool {
	env := req.Env
	if env == nil {
		env = os.Environ()
	}
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value != "0"
		}
	}
	return false
}
