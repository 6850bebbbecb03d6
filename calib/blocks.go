package calib

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// parallelRows is fixed, so that sums over blocks do not depend on the number of threads.
const parallelRows = 1 << 15

// overBlocks calls f on each block of rows, on all processors, and returns the results in row order.
func overBlocks[T any](rows int, f func(start, end int) T) []T {
	if rows <= parallelRows {
		return []T{f(0, rows)}
	}
	results := make([]T, (rows+parallelRows-1)/parallelRows)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range results {
		group.Go(func() error {
			results[i] = f(i*parallelRows, min((i+1)*parallelRows, rows))
			return nil
		})
	}
	_ = group.Wait() // no call fails
	return results
}
