package kernel

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/calgrid/calgrid/internal/model/quantize"
)

// eachRowAlone checks that a row gets the same bits by itself as it has in y.
func (b *bench) eachRowAlone(y, x Matrix, compute func(y, x Matrix)) {
	b.Helper()
	alone := b.matrix(y.rows, y.columns)
	for i := range x.rows {
		compute(alone.Slice(i, 1), x.Slice(i, 1))
	}
	b.expect(alone, widen(y), 0)
}

func TestLinear(t *testing.T) {
	b := newBench(t)
	for trial := range 150 {
		inputs, outputs := b.size()+trial%3*760, b.size() // in up to three blocks
		x, y := b.matrix(1+trial%19, inputs), b.matrix(1+trial%19, outputs)
		weights, bias := b.matrix(outputs, inputs), b.vector(outputs)
		layer, err := NewLinear(&b.arena, weights, bias)
		b.check(err)
		b.Linear(y, x, layer)
		want := apply(product(widen(x), widen(weights).T()), func(_, j int, v float64) float64 { return v + float64(bias[j]) })
		b.expect(y, want, 3e-7*float64(inputs+1))
		b.eachRowAlone(y, x, func(y, x Matrix) { b.Linear(y, x, layer) })
	}
}

// roundRows returns the values that each row's bytes stand for.
func roundRows(x Matrix, how quantize.Rounding) *mat.Dense {
	result, zero := widen(x), float64(how.Zero)
	for i := range x.rows {
		row, largest := x.Slice(i, 1).Values(), float32(0)
		for j := range row {
			if how.Factors != nil {
				row[j] *= how.Factors[j]
			}
			if largest = max(largest, row[j]); !how.OneSided {
				largest = max(largest, -row[j])
			}
		}
		scale := max(largest*(1/float32(255-zero)), how.Least)
		for j, v := range row {
			result.Set(i, j, float64(scale)*max(-zero, math.RoundToEven(float64(v/scale))))
		}
	}
	return result
}

func TestInt8Linear(t *testing.T) {
	b := newBench(t)
	for trial := range 150 {
		rows, inputs, outputs := 1+trial%19, b.size(), b.size()
		how := []quantize.Rounding{
			quantize.NewRounding(nil, 0), quantize.NewRounding(b.vector(inputs), 0), quantize.NewRounding(nil, 0.2),
		}[trial%3]
		x, y, bias := b.matrix(rows, inputs), b.matrix(rows, outputs), b.vector(outputs)
		clear(x.data[:inputs]) // a row of zeros has the least scale
		weights := quantize.Weights(b.vector(outputs*inputs), slices.Repeat([]float32{1}, inputs))
		layer, err := NewInt8Linear(&b.arena, weights, bias, how)
		b.check(err)
		compute := func(y, x Matrix) {
			rounded := b.matrix(x.rows, RoundedColumns(inputs))
			b.Round(rounded, x, how)
			b.Int8Linear(y, rounded, layer)
		}
		compute(y, x)
		restored := apply(mat.NewDense(inputs, outputs, nil), func(in, out int, _ float64) float64 {
			return float64(int8(weights.Values[in*outputs+out])) * float64(weights.Scales[out])
		})
		b.expect(y, apply(product(roundRows(x, how), restored), func(_, j int, v float64) float64 { return v + float64(bias[j]) }), 1e-6)
		b.eachRowAlone(y, x, compute)
	}
}

func TestActivations(t *testing.T) {
	b := newBench(t)
	values := []float32{0, 1e-30, 100, -100, 1e4, -1e4}
	for x := -12.0; x < 12; x += 0.001 {
		values = append(values, float32(x))
	}
	for f, exact := range map[Activation]func(float64) float64{
		GELU:     func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
		GELUTanh: func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2 },
		ReLU:     func(x float64) float64 { return max(x, 0) },
		SiLU:     func(x float64) float64 { return x / (1 + math.Exp(-x)) },
		Tanh:     math.Tanh,
	} {
		x, y := View(values, len(values)), b.matrix(1, len(values))
		b.Activate(y, x, f)
		b.expect(y, apply(widen(x), func(_, _ int, v float64) float64 { return exact(v) }), 2.5e-7)

		damaged := View([]float32{float32(math.NaN())}, 1)
		b.Activate(damaged, damaged, f)
		if b.run(); !math.IsNaN(float64(damaged.data[0])) {
			t.Errorf("activation %d turns NaN into %v", f, damaged.data[0])
		}
	}
}

func TestRowCommands(t *testing.T) {
	b := newBench(t)
	for trial := range 100 {
		rows, columns := 1+trial%7, b.size()
		x, y, other := b.matrix(rows, columns), b.matrix(rows, columns), b.matrix(rows, columns)
		if trial%2 == 0 {
			y = x
		}
		want := widen(x)
		want.Add(want, widen(other))
		b.Add(y, x, other)
		b.expect(y, want, 1e-7)

		mask, want := b.mask(rows, columns)
		want.MulElem(want, widen(x))
		b.Drop(y, x, mask)
		b.expect(y, want, 1e-7)

		b.Drop(y, other, Mask{})
		b.expect(y, widen(other), 0)

		const epsilon = 0.01
		before, gain, bias := widen(x), b.vector(columns), b.vector(columns)
		b.LayerNorm(y, x, gain, bias, epsilon)
		b.expect(y, apply(before, func(i, j int, v float64) float64 {
			mean, variance := stat.PopMeanVariance(before.RawRowView(i), nil)
			return (v-mean)/math.Sqrt(variance+epsilon)*float64(gain[j]) + float64(bias[j])
		}), 2e-6)

		picked, gathered := []int64{int64(rows - 1), 0, 0}, b.matrix(3, columns)
		b.Gather(gathered, other, picked)
		table := widen(other)
		b.expect(gathered, apply(widen(gathered), func(i, j int, _ float64) float64 { return table.At(int(picked[i]), j) }), 0)
	}
}

func TestAttend(t *testing.T) {
	b := newBench(t)
	for trial := range 100 {
		tokens, width, heads := b.size(), b.size(), 1+trial%3
		rows := []int{tokens, tokens, tokens, 1}[trial%4]
		// The larger factor makes scores whose exponentials would overflow.
		a := Attention{Heads: heads, Factor: []float32{0.1, 10}[trial/50], MaskRows: rows + b.IntN(3)}
		var mask *mat.Dense
		if trial%5 > 0 {
			a.Mask, mask = b.mask(heads*a.MaskRows, tokens)
		}
		y, queries := b.matrix(rows, heads*width), b.matrix(rows, heads*width)
		keys, values := b.matrix(tokens, heads*width), b.matrix(tokens, heads*width)
		b.Attend(y, queries, keys, values, a)
		for head := range heads {
			own := func(m Matrix) Matrix { return m.SliceColumns(head*width, width) }
			scores := product(widen(own(queries)), widen(own(keys)).T())
			scores.Scale(float64(a.Factor), scores)
			weights := apply(scores, func(i, j int, score float64) float64 {
				weight := math.Exp(score - floats.LogSumExp(scores.RawRowView(i)))
				if mask != nil {
					weight *= mask.At(head*a.MaskRows+i, j)
				}
				return weight
			})
			b.expect(own(y), product(weights, widen(own(values))), 1e-4*float64(a.Factor))
		}
	}
}

func TestShapesThatDoNotFitNeverReachC(t *testing.T) {
	b := newBench(t)
	m, wide := b.matrix(2, 3), b.matrix(2, 4)
	layer, err := NewLinear(&b.arena, b.matrix(4, 3), b.vector(4))
	b.check(err)
	for name, misuse := range map[string]func(){
		"a narrow result":     func() { b.Linear(m, m, layer) },
		"a wide input":        func() { b.Linear(wide, wide, layer) },
		"a short gain":        func() { b.LayerNorm(m, m, b.vector(2), b.vector(3), 0) },
		"a row past the end":  func() { b.Gather(m, m, []int64{0, 2}) },
		"a negative row":      func() { b.Gather(m, m, []int64{0, -1}) },
		"too few picks":       func() { b.Drop(m, m, Mask{b.vector(PieceWidth), []int32{0}}) },
		"a pick past the end": func() { b.Drop(m, m, Mask{b.vector(PieceWidth), []int32{0, 1}}) },
		"a negative pick":     func() { b.Drop(m, m, Mask{b.vector(PieceWidth), []int32{0, -1}}) },
		"too few values":      func() { b.Attend(m, m, m, m.Slice(0, 1), Attention{Heads: 1}) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s was taken", name)
				}
			}()
			misuse()
		}()
	}
}

func TestCancellingStopsARun(t *testing.T) {
	b := newBench(t)
	const commands = 1000 // several seconds of work
	layer, err := NewLinear(&b.arena, b.matrix(1024, 1024), b.vector(1024))
	b.check(err)
	x, y := b.matrix(256, 1024), b.matrix(256, 1024)
	done, one := View([]float32{0}, 1), View([]float32{1}, 1)
	for range commands {
		b.Linear(y, x, layer)
		b.Add(done, done, one)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.Queue.Run(ctx); !errors.Is(err, context.Canceled) || done.data[0] == commands {
		t.Errorf("got %v after %v of %d products", err, done.data[0], commands)
	}
}

func TestScratchLendsTheSameMemoryAgain(t *testing.T) {
	var s Scratch
	first := s.Matrix(300, 768)
	if second := s.Matrix(300, 768); &second.data[0] == &first.data[0] {
		t.Error("one buffer is lent twice")
	}
	s.Release(first)
	if again := s.Matrix(290, 768); &again.data[0] != &first.data[0] {
		t.Error("a released buffer is not used again")
	}
}
