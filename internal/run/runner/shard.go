package runner

import "github.com/hotlit/hotlit/internal/report/result"

// Shard returns the part of the work that Check has found to be this run's.
func (o *Options) Shard() result.Shard { return o.shard }

// HasJob reports whether a job belongs to this run's shard. It serves those who do not list their jobs in advance.
func (o *Options) HasJob(name string) bool { return o.inShard(name) }
