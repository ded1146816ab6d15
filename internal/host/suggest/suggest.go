// Package suggest finds the known name that a misspelt one was meant to be.
package suggest

import "strings"

// Closest returns the known name within a few typing slips of word, or "".
func Closest(word string, known []string) string {
	best, limit := "", min(1+len(word)/6, 3)
	for _, name := range known {
		if d := Distance(strings.ToLower(word), strings.ToLower(name)); d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}

// Hint is Closest as the end of a message.
func Hint(word string, known []string) string {
	if name := Closest(word, known); name != "" {
		return "; did you mean " + name + "?"
	}
	return ""
}

// Distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func Distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(old[j]+cost, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
