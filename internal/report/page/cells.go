package page

import (
	"slices"
	"strings"

	"github.com/calgrid/calgrid/internal/report/sheet"
)

// repeats holds the names of the row above.
type repeats []string

// blank returns cells for a row's names, empty as far as they repeat the row above, and whether any is new.
func (r *repeats) blank(names ...string) (cells []sheet.Cell, changed bool) {
	cells = sheet.Texts(names...)
	same := 0
	for ; same < len(*r) && (*r)[same] == names[same]; same++ {
		cells[same].Text = ""
	}
	*r = names
	return cells, same < len(names)
}

// withoutEmptyColumns drops the columns that apply to no row, such as the spread of one seed.
func withoutEmptyColumns(s *sheet.Sheet) *sheet.Sheet {
	for i := len(s.Columns) - 1; i > 0; i-- {
		if slices.ContainsFunc(s.Rows, func(row sheet.Row) bool { return row.Cells[i].Text != missing }) {
			continue
		}
		if head := s.Columns[i].Head; head == "ECE" || strings.HasPrefix(head, "AUROC") {
			continue // a gap in the main figure must show
		}
		s.Columns = slices.Delete(s.Columns, i, i+1)
		for r := range s.Rows {
			s.Rows[r].Cells = slices.Delete(s.Rows[r].Cells, i, i+1)
		}
	}
	return s
}
