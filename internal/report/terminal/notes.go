package terminal

import "github.com/hotlit/hotlit/internal/report/result"

// Notes prints the remarks on the run as a whole.
func (d *Display) Notes(r *result.Report) {
	if len(r.Notes) > 0 {
		d.Printf("\n")
	}
	for _, note := range r.Notes {
		d.Printf("note: %s\n", Name(note))
	}
}
