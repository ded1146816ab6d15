package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A MergeError is a set of reports that are not the shards of one whole run.
type MergeError struct{ error }

// A shardFile is a report with the name of the file that it came from.
type shardFile struct {
	*Report
	name string
}

// MergeFiles joins the reports of all shards of a run.
func MergeFiles(names []string) (*Report, error) {
	shards := make([]shardFile, len(names))
	for i, name := range names {
		report, err := Read(name)
		if err != nil {
			return nil, err
		}
		shards[i] = shardFile{report, name}
	}
	for _, check := range []func([]shardFile) error{ofOneRun, eachShardOnce, eachResultOnce, wholeSelection} {
		if err := check(shards); err != nil {
			return nil, MergeError{err}
		}
	}
	return join(shards), nil
}

func join(shards []shardFile) *Report {
	merged := *shards[0].Report
	merged.Notes, merged.Coverage = nil, nil
	var entries []Entry
	var end int64
	for _, shard := range shards {
		entries = append(entries, shard.Entries()...)
		merged.Notes = append(merged.Notes, shard.Notes...)
		merged.Coverage = SumCoverage(merged.Coverage, shard.Coverage)
		merged.Interrupted = merged.Interrupted || shard.Interrupted
		merged.Start = min(merged.Start, shard.Start)
		end = max(end, shard.Start+int64(shard.Duration))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	merged.Notes = slices.Compact(slices.Sorted(slices.Values(merged.Notes)))
	merged.Shard = Shard{Index: 1, Count: 1}
	merged.Duration = time.Duration(end - merged.Start)
	if merged.Objects != nil {
		merged.Objects = entries
	} else {
		merged.Tests = entries
	}
	return &merged
}

func ofOneRun(shards []shardFile) error {
	first := shards[0]
	for _, shard := range shards[1:] {
		if why := difference(first.Report, shard.Report); why != "" {
			return fmt.Errorf("%s and %s are not of one run: %s", first.name, shard.name, why)
		}
	}
	return nil
}

// difference names the first thing that could make two shards judge a test differently.
func difference(a, b *Report) string {
	switch {
	case (a.Objects == nil) != (b.Objects == nil):
		return "one is an audit"
	case a.Hotlit != b.Hotlit:
		return fmt.Sprintf("the versions of hotlit differ: %q and %q", a.Hotlit, b.Hotlit)
	case !sameRewriter(&a.Rewriter, &b.Rewriter):
		return fmt.Sprintf("the rewriters differ: %s and %s", identify(&a.Rewriter), identify(&b.Rewriter))
	case !sameRewriter(a.Against, b.Against):
		return fmt.Sprintf("the rewriters compared against differ: %s and %s", identify(a.Against), identify(b.Against))
	case !slices.Equal(a.Audit.Flags, b.Audit.Flags):
		return fmt.Sprintf("the flags differ: %q and %q", a.Audit.Flags, b.Audit.Flags)
	case !slices.Equal(a.Judging, b.Judging):
		return fmt.Sprintf("the flags differ: %q and %q", a.Judging, b.Judging)
	case a.Known.Hash != b.Known.Hash:
		return fmt.Sprintf("the known failures differ: %s and %s", a.Known, b.Known)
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

func sameRewriter(a, b *Rewriter) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Identity == b.Identity
}

func identify(r *Rewriter) string {
	if r == nil {
		return "none"
	}
	return fmt.Sprintf("%s (%.12s)", r.Spec, r.Identity)
}

func eachShardOnce(shards []shardFile) error {
	count := shards[0].Shard.Count
	fileOf := map[int]string{}
	for _, shard := range shards {
		index := shard.Shard.Index
		if index < 1 || index > count {
			return fmt.Errorf("%s claims to be shard %d/%d", shard.name, index, count)
		}
		if other, doubled := fileOf[index]; doubled {
			return fmt.Errorf("shard %d/%d is there twice: %s and %s", index, count, other, shard.name)
		}
		fileOf[index] = shard.name
	}
	for index := 1; index <= count; index++ {
		if _, found := fileOf[index]; !found {
			return fmt.Errorf("shard %d/%d is missing", index, count)
		}
	}
	return nil
}

// mangled reports whether JSON may have changed a name, as it does one that is not UTF-8.
func mangled(name string) bool { return strings.ContainsRune(name, utf8.RuneError) }

// eachResultOnce keeps a doubled test from making up the count for a missing one.
func eachResultOnce(shards []shardFile) error {
	fileOf := map[string]string{}
	for _, shard := range shards {
		for _, e := range shard.Entries() {
			id := e.ID()
			if other, doubled := fileOf[id]; doubled && !mangled(id) {
				return fmt.Errorf("%s has two results: in %s and in %s", e.Name, other, shard.name)
			}
			fileOf[id] = shard.name
		}
	}
	return nil
}

func wholeSelection(shards []shardFile) error {
	selected := shards[0].Selection
	var ids []string
	// An object that was never tried has no hash in its report, so only its count can be checked.
	identified := true
	for _, shard := range shards {
		for _, e := range shard.Entries() {
			ids = append(ids, e.ID())
			untried := shard.Objects != nil && e.Object == nil
			identified = identified && !untried && !mangled(e.ID())
		}
	}
	if len(ids) == 0 || len(ids) != selected.Count {
		return fmt.Errorf("the reports hold %d results, and the run selected %d", len(ids), selected.Count)
	}
	if identified && SelectionOf(ids) != selected {
		return fmt.Errorf("the reports hold %d results, but not of the %d that the run selected", len(ids), selected.Count)
	}
	return nil
}
