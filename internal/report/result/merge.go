package result

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A MergeError is a set of reports that are not the shards of one whole run.
type MergeError struct{ error }

// MergeFiles joins the reports of all shards of a run.
func MergeFiles(names []string) (*Report, error) {
	reports := make([]*Report, len(names))
	for i, name := range names {
		var err error
		if reports[i], err = Read(name); err != nil {
			return nil, err
		}
	}
	first := reports[0]
	merged := *first
	var entries []Entry
	shards, end := map[int]string{}, int64(0)
	for i, r := range reports {
		if difference := differ(first, r); difference != "" {
			return nil, MergeError{fmt.Errorf("%s and %s are not of one run: %s", names[0], names[i], difference)}
		}
		if other, doubled := shards[r.Shard.Index]; doubled {
			return nil, MergeError{fmt.Errorf("shard %d/%d is there twice: %s and %s", r.Shard.Index, r.Shard.Count, other, names[i])}
		}
		shards[r.Shard.Index] = names[i]
		entries = append(entries, r.Entries()...)
		merged.Interrupted = merged.Interrupted || r.Interrupted
		merged.Start, end = min(merged.Start, r.Start), max(end, r.Start+int64(r.Duration))
	}
	for index := 1; index <= first.Shard.Count; index++ {
		if shards[index] == "" {
			return nil, MergeError{fmt.Errorf("shard %d/%d is missing", index, first.Shard.Count)}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	ran := make([]string, len(entries))
	for i, e := range entries {
		ran[i] = e.Name
	}
	if len(ran) == 0 || len(ran) != first.Selection.Count {
		return nil, MergeError{fmt.Errorf("the reports hold %d results, and the run selected %d", len(ran), first.Selection.Count)}
	}
	merged.Shard, merged.Duration = Shard{1, 1}, time.Duration(end-merged.Start)
	if first.Objects != nil {
		merged.Objects = entries
	} else {
		merged.Tests = entries
	}
	return &merged, nil
}

func differ(a, b *Report) string {
	identity := func(r *Rewriter) string {
		if r == nil {
			return "none"
		}
		return fmt.Sprintf("%s (%.12s)", r.Spec, r.Identity)
	}
	switch {
	case (a.Objects == nil) != (b.Objects == nil):
		return "one is an audit"
	case a.Rewriter.Identity != b.Rewriter.Identity:
		return fmt.Sprintf("the rewriters differ: %s and %s", identity(&a.Rewriter), identity(&b.Rewriter))
	case (a.Against == nil) != (b.Against == nil) || a.Against != nil && a.Against.Identity != b.Against.Identity:
		return fmt.Sprintf("the rewriters compared against differ: %s and %s", identity(a.Against), identity(b.Against))
	case !slices.Equal(a.Audit.Flags, b.Audit.Flags):
		return fmt.Sprintf("the flags differ: %q and %q", a.Audit.Flags, b.Audit.Flags)
	case a.Audit.Baseline.Hash != b.Audit.Baseline.Hash:
		return fmt.Sprintf("the baselines differ: %q and %q", a.Audit.Baseline.File, b.Audit.Baseline.File)
	case a.LLVM.Version != b.LLVM.Version:
		return fmt.Sprintf("LLVM differs: %q and %q", a.LLVM.Version, b.LLVM.Version)
	case a.Commit != b.Commit:
		return fmt.Sprintf("the commits differ: %q and %q", a.Commit, b.Commit)
	case a.Shard.Count != b.Shard.Count:
		return fmt.Sprintf("one has %d shards, the other %d", a.Shard.Count, b.Shard.Count)
	case a.Selection != b.Selection:
		return "they selected different tests; give every shard the same paths and filters"
	}
	return ""
}
