package fuzz

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/test/space"
)

// A search hands out work. Kernels finish in any order but are counted in their own,
// so that a cause is always laid to the same kernel, however many workers there are.
type search struct {
	*fuzzer
	deadline time.Time // zero if there is none

	mu sync.Mutex
	// next is the number of the next kernel, and uncounted has those handed out since the last that was counted.
	next      uint64
	uncounted []*attempt
	// unwritten has the finds that no worker has taken up.
	unwritten []*Find
}

// An attempt is one kernel's turn.
type attempt struct {
	number uint64
	form   space.Form
	// outcome is nil until it is done, and stays so if it was cut short.
	outcome *outcome
	done    bool
}

// search returns when the kernels or the time are used up and every find is written.
func (f *fuzzer) search(ctx context.Context) error {
	s := &search{fuzzer: f}
	if f.time.Duration > 0 {
		s.deadline = time.Now().Add(f.time.Duration)
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range f.run.Jobs {
		workers.Go(func() error { return s.work(ctx) })
	}
	return workers.Wait()
}

// work goes on after ctx has ended, but only to write down what has been found.
func (s *search) work(ctx context.Context) error {
	for {
		var err error
		if find := s.takeFind(); find != nil {
			err = s.record(ctx, find)
		} else if a := s.takeKernel(ctx); a != nil {
			err = s.tryKernel(ctx, a)
		} else {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *search) takeFind() *Find {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unwritten) == 0 {
		return nil
	}
	find := s.unwritten[0]
	s.unwritten = s.unwritten[1:]
	return find
}

// takeKernel returns nil if there is no more to try.
func (s *search) takeKernel(ctx context.Context) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.run.HasJob(strconv.FormatUint(s.next, 10)) {
		s.next++
	}
	isLate := !s.deadline.IsZero() && s.next > 0 && time.Now().After(s.deadline)
	if ctx.Err() != nil || isLate || s.count > 0 && s.next >= s.count {
		return nil
	}
	a := &attempt{number: s.next}
	s.next, s.uncounted = s.next+1, append(s.uncounted, a)
	return a
}

func (s *search) tryKernel(ctx context.Context, a *attempt) error {
	scene, form := s.kernels.Scene(a.number)
	o := s.examine(ctx, scene.Program().Object(), s.run.Timeout.Duration)
	if errors.Is(o.err, hotswap.ErrUnusable) {
		return o.err
	}
	// While one kernel hangs, thousands may wait behind it to be counted, so they keep little.
	o.err = nil

	s.mu.Lock()
	defer s.mu.Unlock()
	a.form, a.done = form, true
	if ctx.Err() == nil {
		a.outcome = &o
	}
	for len(s.uncounted) > 0 && s.uncounted[0].done {
		if first := s.uncounted[0]; first.outcome != nil {
			s.unwritten = append(s.unwritten, s.tally.add(first)...)
		}
		s.uncounted = s.uncounted[1:]
	}
	return nil
}
