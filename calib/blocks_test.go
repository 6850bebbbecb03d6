package calib

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

func TestManyBlocksGiveTheFiguresOfOneOnAnyThreads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	small := Set{Logits: Logits{Classes: 3}}
	for i := range 1000 {
		small.Labels = append(small.Labels, i%4-1)
		small.Logits.Values = append(small.Logits.Values, random.NormFloat64(), random.NormFloat64(), 3*random.NormFloat64())
		small.Logits.Row(i)[max(0, small.Labels[i])] += 2
	}
	const copies = 2*parallelRows/1000 + 5
	large := Set{Logits{3, slices.Repeat(small.Logits.Values, copies)}, slices.Repeat(small.Labels, copies)}
	figures := func(set Set, threads int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		fitted, err := Fit("ts", set)
		if err != nil {
			t.Fatal(err)
		}
		c := fitted.Clean
		m, err := Evaluate(c.Temperature, set.Logits, set.Labels, 10)
		if err != nil {
			t.Fatal(err)
		}
		return []float64{float64(c.Temperature), c.Entropy, c.ScaledEntropy, m.Accuracy, m.ECE, m.NLL, m.Brier}
	}
	want, got := figures(small, 1), figures(large, 1)
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("repeated rows give %v, want %v", got, want)
	}
	if threaded := figures(large, 4); !reflect.DeepEqual(threaded, got) {
		t.Errorf("4 threads give %v and one gives %v", threaded, got)
	}
}
