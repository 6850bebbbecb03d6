package calib

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Features holds what a model feeds to its last linear layer: one row for each row
// of logits. Values must be finite, and within the range of a float32.
type Features struct {
	Width  int
	Values []float64 // row-major
}

// rows counts the rows of valid features.
func (f Features) rows() int { return len(f.Values) / f.Width }

func (f Features) row(i int) []float64 {
	return f.Values[i*f.Width : (i+1)*f.Width]
}

// validate returns an error unless f has one or more rows, no partial row, and only
// values that a float32 can hold, whose fourth powers cannot overflow. Errors count
// rows from 0.
func (f Features) validate() error {
	switch {
	case f.Width < 1:
		return fmt.Errorf("features need a width of at least 1, not %d", f.Width)
	case len(f.Values) == 0:
		return errors.New("features have no rows")
	case len(f.Values)%f.Width != 0:
		return fmt.Errorf("%d features do not fill rows of width %d", len(f.Values), f.Width)
	}
	for i, v := range f.Values {
		if !(math.Abs(v) <= math.MaxFloat32) {
			return fmt.Errorf("feature %d of row %d is %v; features must be finite and within the range of a float32", i%f.Width, i/f.Width, v)
		}
	}
	return nil
}

// blockRows is how many rows are scored at once.
const blockRows = 256

// scoreBlocks checks f against the width that a detector was fitted on, and has
// score fill in the scores of the leading rows of one block after another. score may
// change the block.
//
// The last block is as large as the others, because gonum sums a product in an order
// that depends on its shape. A row's score so depends on no other row, to the bit.
func (f Features) scoreBlocks(width int, score func(scores []float64, block *mat.Dense)) ([]float64, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	if f.Width != width {
		return nil, fmt.Errorf("the features have width %d, and the detector was fitted on width %d; take both from the same model", f.Width, width)
	}
	scores := make([]float64, f.rows())
	values := make([]float64, blockRows*width)
	block := mat.NewDense(blockRows, width, values)
	for start := 0; start < len(scores); start += blockRows {
		clear(values[copy(values, f.Values[start*width:]):])
		score(scores[start:min(start+blockRows, len(scores))], block)
	}
	return scores, nil
}
