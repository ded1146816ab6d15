//go:build linux

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/backend/comgr"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/testkit"
)

func init() { proc.Serve(proc.Roles{comgr.Role: worker.Main(comgr.Open)}) }

// actor is a library that does what its request's source names. It logs that
// name, and returns as its status how many calls its process has had.
const actor = `#include <unistd.h>
#include <sys/wait.h>
#define amd_comgr_hotswap_rewrite unused
#include "minicomgr.h"
#undef amd_comgr_hotswap_rewrite
int patch(struct object *o) { return 0; }
#define ON(name) if (!strcmp(act, name))
int amd_comgr_hotswap_rewrite(data_t in, const char *act, const char *target, data_t *out) {
	static int calls;
	calls++;
	fputs(act, stderr);
	ON("crash") abort();
	ON("crash when reused") if (calls > 1) abort();
	ON("hang") for (;;) pause();
	ON("leak") memset(malloc(50 << 20), 1, 50 << 20);
	ON("return twice") { pid_t child = fork(); if (!child) return 99; usleep(50000); }
	ON("leave a child") if (!fork()) { usleep(50000); fputs("the child", stderr); _exit(0); }
	ON("wait for a child") { if (!fork()) _exit(0); wait(NULL); }
	ON("slow") usleep(150000);
	ON("forge a reply") { uint64_t sizes[] = {9, 0}; write(4, sizes, sizeof sizes); write(4, "\0\0\xa0\xa0\xc2\0\0\0\xc2", 9); }
	ON("write junk") { uint64_t sizes[] = {2, 0}; write(4, sizes, sizeof sizes); write(4, "{}", 2); }
	return calls;
}`

type caller struct {
	*testing.T
	pool   *worker.Pool
	policy worker.Policy
	env    proc.Env
}

func (c *caller) call(ctx context.Context, act string) (worker.Reply, error) {
	return c.pool.Call(ctx, c.policy, worker.Request{Source: act, Dir: "."}, c.env)
}

// expect wants an answer from a process that has had so many calls, with nothing but its own log.
func (c *caller) expect(act string, calls int32) {
	c.Helper()
	if reply, err := c.call(c.Context(), act); err != nil || reply.Status != calls || reply.Log != act {
		c.Fatalf("%s: got call %d, the log %q and %v; want call %d", act, reply.Status, reply.Log, err, calls)
	}
}

func (c *caller) expectCrash(act, cause string) {
	c.Helper()
	_, err := c.call(c.Context(), act)
	if crash, ok := errors.AsType[*proc.Crash](err); !ok || !strings.Contains(crash.Cause, cause) {
		c.Fatalf("%s: got %v, want a crash with %q", act, err, cause)
	}
}

func TestPool(t *testing.T) {
	library := testkit.SharedObject(t, actor)
	for name, test := range map[string]func(c *caller){
		"a worker is reused within one environment": func(c *caller) {
			c.expect("first", 1)
			c.expect("wait for a child", 2)
			c.expect("third", 3)
			c.env = c.env.With("AMD_COMGR_MODE=1")
			c.expect("another environment", 1)
		},
		"a prepared worker is used, from any directory": func(c *caller) {
			c.pool.Prepare(2, c.env.With("PWD=/a", "OLDPWD=/b"))
			c.expect("first", 1)
			c.expect("second", 1)
			c.expect("third", 2)
		},
		"a crash in a prepared worker is blamed on no earlier call": func(c *caller) {
			c.pool.Prepare(1, c.env)
			c.policy.Retried = func(crash error) { c.Errorf("retried after %v", crash) }
			c.expectCrash("crash", "SIGABRT")
		},
		"a request need not be UTF-8": func(c *caller) {
			c.expect("caf\xe9", 1)
		},
		"a log that fills the pipe stays with its call": func(c *caller) {
			c.expect(strings.Repeat("long ", 60000), 1)
			c.expect("next", 2)
		},
		"a fresh call has a process of its own": func(c *caller) {
			c.expect("first", 1)
			c.policy.Fresh = true
			c.expect("second", 1)
			c.expect("third", 1)
		},
		"a pin holds its process whatever it does": func(c *caller) {
			c.policy.Pin = new(worker.Pin)
			defer c.policy.Pin.Close()
			for calls := range int32(4) {
				c.env = c.env.With(fmt.Sprint("AMD_COMGR_MODE=", calls))
				c.expect("leak", calls+1)
			}
		},
		"a crash costs one call": func(c *caller) {
			c.expectCrash("crash", "SIGABRT")
			c.expect("next", 1)
		},
		"a crash that needs an earlier call is retried and reported": func(c *caller) {
			c.expect("first", 1)
			c.expectCrash("crash when reused", "SIGABRT")
			retries := 0
			c.policy.Retried = func(error) { retries++ }
			if c.expect("crash when reused", 1); retries != 1 {
				c.Errorf("%d retries were reported", retries)
			}
		},
		"a hang ends with its context": func(c *caller) {
			ctx, cancel := context.WithTimeout(c.Context(), 100*time.Millisecond)
			defer cancel()
			if _, err := c.call(ctx, "hang"); !errors.Is(err, context.DeadlineExceeded) {
				c.Fatalf("got %v", err)
			}
			c.expect("next", 1)
		},
		"the memory limit ends a call": func(c *caller) {
			c.policy.MemoryLimit = 40 << 20
			c.expectCrash("leak", "memory limit of 40 MiB")
		},
		"a worker that leaks is replaced": func(c *caller) {
			for _, calls := range []int32{1, 2, 3, 1} {
				c.expect("leak", calls)
			}
		},
		"a fork that returns does not answer": func(c *caller) {
			c.expect("return twice", 1)
			c.expect("next", 1)
		},
		"a child that is left does not write into the next log": func(c *caller) {
			c.expect("leave a child", 1)
			c.expect("slow", 1)
		},
		"a reply to no request is refused": func(c *caller) {
			c.expectCrash("forge a reply", "it damaged its reply: it answers another request")
			c.expectCrash("write junk", "it damaged its reply")
			c.expect("next", 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&caller{T: t, pool: &worker.Pool{Role: comgr.Role, Arg: library, Name: "actor"}, env: os.Environ()})
		})
	}
}
