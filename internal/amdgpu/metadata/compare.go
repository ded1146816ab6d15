package metadata

import (
	"bytes"
	"slices"
)

// A Difference is a key on which two maps disagree.
type Difference struct {
	Key     string
	Was, Is Value
}

// Differences compares two maps, whatever the order of their keys.
func Differences(was, is Value) []Difference {
	if bytes.Equal(was.Bytes(), is.Bytes()) {
		return nil
	}
	left := map[string]Value{}
	for key, value := range is.Fields() {
		left[key] = value
	}
	var list []Difference
	for key, value := range was.Fields() {
		if !Equal(value, left[key]) {
			list = append(list, Difference{key, value, left[key]})
		}
		delete(left, key)
	}
	for key, value := range is.Fields() {
		if left[key].Exists() {
			list = append(list, Difference{Key: key, Is: value})
		}
	}
	return list
}

// Equal reports whether two values mean the same, however they are encoded.
func Equal(a, b Value) bool {
	switch {
	case bytes.Equal(a.Bytes(), b.Bytes()):
		return true
	case a.IsMap() && b.IsMap():
		return len(Differences(a, b)) == 0
	case a.IsArray() && b.IsArray():
		return slices.EqualFunc(a.Items(), b.Items(), Equal)
	}
	if !a.Exists() || !b.Exists() {
		return false
	}
	_, aIsText := a.Text()
	_, bIsText := b.Text()
	return aIsText == bIsText && a.String() == b.String()
}
