package report

import (
	"slices"

	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/jobs"
)

// summaryBlocks returns the summary as one block of methods for each model, with a task's
// groups of several models after its models, then the average of all models if there are several.
func summaryBlocks(sweep *jobs.Sweep, outcome *grid.Outcome) [][]jobs.SummaryRow {
	models, pooled := outcome.Tables.Summary, outcome.Details.Pooled
	if len(models) == 0 {
		return nil
	}
	var rows []jobs.SummaryRow
	for i, row := range models {
		rows = append(rows, row)
		if i+1 < len(models) && models[i+1].Task == row.Task {
			continue
		}
		for ; len(pooled) > 0 && !pooled[0].All && pooled[0].Task == row.Task; pooled = pooled[1:] {
			group := pooled[0].SummaryRow
			group.Model += " (pooled)"
			rows = append(rows, group)
		}
	}
	for _, average := range pooled {
		average.Task = "Average"
		rows = append(rows, average.SummaryRow)
	}
	return slices.Collect(slices.Chunk(rows, len(sweep.Methods)))
}
