package sorted

import "testing"

func TestNearFindsThePlaceWhateverTheGuess(t *testing.T) {
	for n := range 24 {
		for want := range n + 1 {
			isFrom := func(i int) bool {
				if i < 0 || i >= n {
					t.Fatalf("item %d of %d was asked about", i, n)
				}
				return i >= want
			}
			for guess := -2; guess <= n+2; guess++ {
				if got := Near(guess, n, isFrom); got != want {
					t.Errorf("among %d, from %d: got %d, want %d", n, guess, got, want)
				}
			}
		}
	}
}
