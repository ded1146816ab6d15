// Package sorted finds a place in a sorted list that is mostly asked about in order.
package sorted

import "sort"

// Near is sort.Search, but first looks around a guess, such as the last answer.
func Near(guess, n int, isFrom func(int) bool) int {
	const mostSteps = 8
	i := min(max(guess, 0), n)
	for range mostSteps {
		switch {
		case i < n && !isFrom(i):
			i++
		case i > 0 && isFrom(i-1):
			i--
		default:
			return i
		}
	}
	return sort.Search(n, isFrom)
}
