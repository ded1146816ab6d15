package errata

import (
	"slices"
	"sort"
	"strings"

	"github.com/BurntSushi/toml"
)

// A place is a key of an errata file.
type place struct {
	// erratum counts the [[erratum]] tables from 1. Zero is the top of the file.
	erratum int
	// key is empty for the table itself.
	key string
}

func (p place) isIn(top map[string]any) bool {
	table := top
	if p.erratum > 0 {
		tables, _ := listOf[map[string]any](top["erratum"])
		if len(tables) < p.erratum {
			return false
		}
		table = tables[p.erratum-1]
	}
	_, found := table[p.key]
	return found || p.key == ""
}

// lineOf returns the line on which a place begins. The TOML library keeps one position for a key
// that many tables have, so this looks for the shortest start of the file that has the place.
func lineOf(text string, at place) int {
	lines := slices.Collect(strings.Lines(text))
	return 1 + sort.Search(len(lines), func(last int) bool {
		// A value may take several lines, so read on until it is complete.
		for ; last < len(lines); last++ {
			var top map[string]any
			if _, err := toml.Decode(strings.Join(lines[:last+1], ""), &top); err == nil {
				return at.isIn(top)
			}
		}
		return true
	})
}
