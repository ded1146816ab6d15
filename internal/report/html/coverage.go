package html

import (
	"slices"

	"github.com/hotlit/hotlit/internal/report/result"
)

// A matrix is coverage with a row for each erratum and a column for each surrounding.
type matrix struct {
	Surroundings []string
	Rows         []matrixRow
}

type matrixRow struct {
	result.ErratumCoverage
	// Cells has nil for a surrounding that does not apply to the erratum.
	Cells       []*result.Reach
	MissedForms []result.Reach
}

// FormsReached counts the forms that some site had.
func (r matrixRow) FormsReached() int { return len(r.Forms) - len(r.MissedForms) }

func newMatrix(coverage result.Coverage) (m matrix) {
	for _, e := range coverage {
		for _, s := range e.Surroundings {
			if !slices.Contains(m.Surroundings, s.Name) {
				m.Surroundings = append(m.Surroundings, s.Name)
			}
		}
	}
	for _, e := range coverage {
		row := matrixRow{ErratumCoverage: e, Cells: make([]*result.Reach, len(m.Surroundings)), MissedForms: result.Missed(e.Forms)}
		for _, s := range e.Surroundings {
			row.Cells[slices.Index(m.Surroundings, s.Name)] = &s
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
