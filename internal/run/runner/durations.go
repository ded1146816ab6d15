package runner

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
)

// durations are those of the last run from this directory.
type durations struct {
	store  *cache.Cache
	key    string
	byName map[string]time.Duration
}

func loadDurations(store *cache.Cache) durations {
	d := durations{store: store, key: files.HashStrings("durations", proc.Abs("", "."))}
	if data, ok := store.Get(d.key); ok {
		_ = json.Unmarshal(data, &d.byName) // they only decide an order
	}
	return d
}

// longestFirst keeps a long job from starting last and running alone. One never timed may be the longest.
func (d durations) longestFirst(jobs []Job, which []int) {
	guess := func(i int) time.Duration { return cmp.Or(d.byName[jobs[i].Name], time.Hour) }
	slices.SortStableFunc(which, func(a, b int) int {
		return cmp.Or(cmp.Compare(guess(b), guess(a)), cmp.Compare(jobs[b].Size, jobs[a].Size))
	})
}

func (d durations) save(entries []result.Entry) {
	byName := make(map[string]time.Duration, len(entries))
	for _, e := range entries {
		byName[e.Name] = cmp.Or(e.Duration, d.byName[e.Name])
	}
	if data, err := json.Marshal(byName); err == nil {
		d.store.Put(d.key, data)
	}
}
