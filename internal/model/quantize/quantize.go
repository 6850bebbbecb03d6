// Package quantize turns the weights of linear layers into small integers. It reads
// nothing but weights, so a quantised model does not depend on any data.
package quantize

import (
	"math"
	"slices"
)

// levels bounds a quantised weight and, before rounding, the sum of each pair of neighbours.
// x86 processors without VNNI add the products of a pair in 16 bits: 255·128 fits, and more
// would be clipped there alone. Halving the range would serve too, but double the error.
const levels = 127

// Matrix is a quantised layer: weight[out][in] ≈ Values[in][out] · Scales[out].
type Matrix struct {
	Values []byte // of int8
	Scales []float32
}

// Weights quantises a layer, given as a row of len(gains) for each output, after
// multiplying each input's column by its gain.
func Weights(weights, gains []float32) Matrix {
	inputs := len(gains)
	outputs := len(weights) / inputs
	m := Matrix{Values: make([]byte, len(weights)), Scales: make([]float32, outputs)}
	// Rows are transposed a block at a time, which writes whole cache lines.
	const block = 64
	rounded := make([]byte, block*inputs)
	for start := 0; start < outputs; start += block {
		rows := min(block, outputs-start)
		for row := range rows {
			m.Scales[start+row] = roundRow(rounded[row*inputs:][:inputs], weights[(start+row)*inputs:][:inputs], gains)
		}
		for in := range inputs {
			column := m.Values[in*outputs+start:][:rows]
			for row := range column {
				column[row] = rounded[row*inputs+in]
			}
		}
	}
	return m
}

func roundRow(rounded []byte, row, gains []float32) (scale float32) {
	// Floats without their sign are ordered as their bits are.
	size := func(v float32) uint32 { return math.Float32bits(v) &^ (1 << 31) }
	var largest uint32
	var previous float32
	for i, w := range row {
		w = float32(w * gains[i])
		largest = max(largest, size(w))
		if i%2 == 1 {
			largest = max(largest, size(previous+w))
		}
		previous = w
	}
	// The floor serves a row of zeros.
	scale = max(math.Float32frombits(largest), 1e-20) / levels
	inverse := 1 / scale
	for i, w := range row {
		// Shifted above 0, truncation rounds to the nearest. The inner conversion forbids a
		// fused multiply-add, which would round otherwise on some processors.
		rounded[i] = byte(int32(float32(w*gains[i]*inverse)+(levels+0.5)) - levels)
	}
	return scale
}

// Norm is the parameters of a LayerNorm.
type Norm struct{ Gain, Bias []float32 }

// Outliers marks the channels of a transformer's state that are many times larger than the
// rest, and would leave those few levels. Training makes them with the gain or bias of some
// LayerNorm, and residual connections carry them everywhere (Kovaleva et al., "BERT busters").
// The norms must have one width.
func Outliers(norms []Norm) []bool {
	const timesMedian = 2
	outliers := make([]bool, len(norms[0].Gain))
	sizes := make([]float64, len(outliers))
	for _, norm := range norms {
		for i := range sizes {
			sizes[i] = math.Hypot(float64(norm.Gain[i]), float64(norm.Bias[i]))
		}
		usual := median(sizes)
		for i, size := range sizes {
			outliers[i] = outliers[i] || size > timesMedian*usual
		}
	}
	return outliers
}

// Gains returns what to divide each channel of an input by, and to multiply its column by
// in the layers that read it. That moves an outlier's size into the weights, as in Xiao et
// al., "SmoothQuant", until its column is twice the usual size; layers learn small weights
// for outliers, so there is room. Other channels get 1.
func Gains(layers [][]float32, outliers []bool) []float32 {
	const timesMedian, most = 2, 16
	squares := make([]float64, len(outliers))
	for _, weights := range layers {
		for row := range slices.Chunk(weights, len(squares)) {
			for i, w := range row {
				squares[i] += float64(w * w)
			}
		}
	}
	usual := median(squares)
	gains := slices.Repeat([]float32{1}, len(outliers))
	for i, outlier := range outliers {
		if outlier && usual > 0 {
			gains[i] = float32(min(most, max(1, timesMedian*math.Sqrt(usual/squares[i]))))
		}
	}
	return gains
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
