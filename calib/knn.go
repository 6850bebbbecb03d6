package calib

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// KNN is the detector of Sun, Ming, Zhu and Li, "Out-of-Distribution Detection with
// Deep Nearest Neighbors" (ICML 2022). It is safe for concurrent use.
type KNN struct {
	known pointSet
	k     int
}

// FitKNN keeps a copy of in-distribution features, each row scaled to length 1. A row
// of zeros stays as it is, at distance 1 from all others.
//
// For n rows, k is ⌈√n / 4⌉. That is 56 for the 50,000 rows on which the paper takes
// 50, and 3 for 100 rows, where the 50th neighbour would lie in another class.
func FitKNN(f Features) (*KNN, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	points := mat.NewDense(f.rows(), f.Width, slices.Clone(f.Values))
	toUnitRows(points)
	return &KNN{known: newPointSet(points), k: int(math.Ceil(math.Sqrt(float64(f.rows())) / 4))}, nil
}

// Scores returns, for each row at length 1, the negated Euclidean distance to its k-th
// nearest fitted row. A fitted row is its own nearest, so judge the detector on others.
func (k *KNN) Scores(f Features) ([]float64, error) {
	_, width := k.known.points.Dims()
	return f.scoreBlocks(width, func(scores []float64, block *mat.Dense) {
		toUnitRows(block)
		k.known.kthDistances(scores, block, k.k)
		floats.Scale(-1, scores)
	})
}

func toUnitRows(m *mat.Dense) {
	count, _ := m.Dims()
	for i := range count {
		row := m.RawRowView(i)
		if length := floats.Norm(row, 2); length > 0 {
			for j := range row {
				row[j] /= length
			}
		}
	}
}
