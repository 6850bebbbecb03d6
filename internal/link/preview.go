package link

import (
	"strings"

	"github.com/calgrid/calgrid/internal/grid"
)

// Counts says how many jobs of one kind a sweep has, and how many already have a result.
type Counts struct {
	Total int `json:"total"`
	Done  int `json:"done"`
	// Which has a character for each job, in the order of the plan: 1 if it is done, else 0.
	Which string `json:"which"`
}

// CountJobs answers a preview.
func CountJobs(plan *grid.Plan, isDone func(grid.Key) bool) map[grid.Kind]Counts {
	marks := map[grid.Kind][]byte{}
	for i := range plan.Len() {
		mark := byte('0')
		if isDone(plan.Key(i)) {
			mark = '1'
		}
		marks[plan.Kind(i)] = append(marks[plan.Kind(i)], mark)
	}
	kinds := map[grid.Kind]Counts{}
	for kind, which := range marks {
		kinds[kind] = Counts{Total: len(which), Done: strings.Count(string(which), "1"), Which: string(which)}
	}
	return kinds
}

// Pending returns the numbers of the jobs that a preview does not show as done.
func Pending(plan *grid.Plan, kinds map[grid.Kind]Counts) (numbers []int) {
	next := map[grid.Kind]int{}
	for i := range plan.Len() {
		kind := plan.Kind(i)
		if which := kinds[kind].Which; next[kind] >= len(which) || which[next[kind]] != '1' {
			numbers = append(numbers, i)
		}
		next[kind]++
	}
	return numbers
}
