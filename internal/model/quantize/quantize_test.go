package quantize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWeightsAreRoundedToTheNearestLevel(t *testing.T) {
	const inputs, outputs = 37, 70 // not whole blocks
	random := rand.New(rand.NewPCG(1, 2))
	weights, gains := make([]float32, inputs*outputs), slices.Repeat([]float32{1}, inputs)
	gains[5] = 3
	for i := inputs; i < len(weights); i++ { // the first row is all zeros
		weights[i] = float32(random.NormFloat64())
	}
	m := Weights(weights, gains)
	for out, scale := range m.Scales {
		largest := 0.0
		for in := range inputs {
			level := float64(int8(m.Values[in*outputs+out]))
			largest = max(largest, math.Abs(level))
			if in%2 == 1 {
				largest = max(largest, math.Abs(level+float64(int8(m.Values[(in-1)*outputs+out]))))
			}
			if want := float64(weights[out*inputs+in] * gains[in] / scale); !(math.Abs(level-want) <= 0.5001) {
				t.Errorf("weight %d of row %d is at level %g, want the nearest to %g", in, out, level, want)
			}
		}
		if largest*math.MaxUint8 > math.MaxInt16 || (out > 0 && largest < levels-1) {
			t.Errorf("a weight or pair of row %d reaches level %g, want the most whose products fit 16 bits", out, largest)
		}
	}
}

func TestOutliersAreLargeInAnyNorm(t *testing.T) {
	got := Outliers([]Norm{
		{Gain: []float32{1, 1, -3, 1, 1.5}, Bias: make([]float32, 5)},
		{Gain: []float32{9, 9, 9, 9, 9}, Bias: []float32{0, 0, 0, -20, 0}},
	})
	if want := []bool{false, false, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestGainsRaiseAnOutliersColumnToTwiceTheUsual(t *testing.T) {
	layers := [][]float32{{1, 1, 1, 0.25, 0, 5, 0.25}, {-1, 1, 1, 0.25, 0, 5, 0.25}}
	got := Gains(layers, []bool{false, false, true, true, true, true, false})
	if want := []float32{1, 1, 2, 8, 16, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
