package calib_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/calgrid/calgrid/calib"
)

var trials = flag.Int("trials", 200, "test sets to draw in each setting of the coverage simulation")

const simulatedBins = 10

// A setting is a population of two-class rows, and two temperatures to compare on it.
type setting struct {
	name string
	// units are rows, or sentences of 1 to words rows that share much of their luck.
	units, words int
	// ideal holds the temperature that would calibrate each noised set. The ECEs are means over the sets.
	ideal      []float64
	method, ts calib.Temperature
}

var settings = []setting{
	{name: "5,000 rows", units: 5000, ideal: []float64{3}, method: 2, ts: 1.5},
	{name: "both overconfident", units: 1000, ideal: []float64{3}, method: 1, ts: 1.5},
	{name: "close temperatures", units: 1000, ideal: []float64{3}, method: 1.65, ts: 1.5},
	{name: "over against under", units: 1000, ideal: []float64{2}, method: 3.5, ts: 1.2},
	{name: "200 rows", units: 200, ideal: []float64{3}, method: 2, ts: 1.5},
	{name: "mean of 4 sets", units: 500, ideal: []float64{2, 2.5, 3, 4}, method: 2, ts: 1.5},
	{name: "sentences", units: 150, words: 12, ideal: []float64{3}, method: 2, ts: 1.5},
	{name: "nearly calibrated", units: 1000, ideal: []float64{2.2}, method: 2, ts: 1.5},
	{name: "calibrated", units: 1000, ideal: []float64{2}, method: 2, ts: 1.5},
	{name: "calibrated, mean of 4 sets", units: 500, ideal: []float64{2, 2, 2, 2}, method: 2, ts: 1.5},
}

// A row's margin is marginScale × |a standard normal|.
const marginScale = 5

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// truth integrates the population's ECE. One temperature errs the same way in every bin, so the bins drop out.
func (s setting) truth(t calib.Temperature) (ece float64) {
	const step = 1e-4
	for _, ideal := range s.ideal {
		for x := step / 2; x < 9; x += step {
			density := math.Sqrt(2/math.Pi) * math.Exp(-x*x/2)
			ece += step * density * math.Abs(sigmoid(marginScale*x/ideal)-sigmoid(marginScale*x/float64(t)))
		}
	}
	return ece / float64(len(s.ideal))
}

// figure is an estimate and its replicates.
type figure struct {
	value      float64
	replicates []float64
}

func (f *figure) add(weight float64, d calib.Diagnosis) {
	if f.replicates == nil {
		f.replicates = make([]float64, len(d.Replicates))
	}
	f.value += weight * d.ECE
	for i, replicate := range d.Replicates {
		f.replicates[i] += weight * replicate
	}
}

// draw samples a test set, and returns the method's mean ECE and its difference from that of ts.
func (s setting) draw(random *rand.Rand) (single, paired figure) {
	blend := func(shared, share float64) float64 {
		return math.Sqrt(share)*shared + math.Sqrt(1-share)*random.NormFloat64()
	}
	var lengths []int
	var margins, lucks []float64
	for range s.units {
		length, luck := 1+random.IntN(max(s.words, 1)), random.NormFloat64()
		lengths = append(lengths, length)
		for range length {
			margins, lucks = append(margins, random.NormFloat64()), append(lucks, blend(luck, 0.5))
		}
	}
	seed, weight := random.Uint64(), 1/float64(len(s.ideal))
	for _, ideal := range s.ideal {
		z, labels := calib.Logits{Classes: 2}, make([]int, len(margins))
		for i := range margins { // every set is a noised copy of the same rows
			margin := marginScale * math.Abs(blend(margins[i], 0.7))
			z.Values = append(z.Values, margin, 0)
			if math.Erfc(blend(lucks[i], 0.7)/math.Sqrt2)/2 > sigmoid(margin/ideal) {
				labels[i] = 1
			}
		}
		options := calib.DiagnoseOptions{Bins: simulatedBins, Seed: seed, Lengths: lengths}
		own := must(calib.Diagnose(s.method, z, labels, options))
		single.add(weight, own)
		paired.add(weight, own)
		paired.add(-weight, must(calib.Diagnose(s.ts, z, labels, options)))
	}
	return single, paired
}

// intervals returns the percentile, basic and recentred intervals, then that of [calib.Interval].
func (f figure) intervals() [][2]float64 {
	sorted := slices.Sorted(slices.Values(f.replicates))
	low, high, bias := sorted[4], sorted[194], -f.value
	for _, replicate := range sorted {
		bias += replicate / 199
	}
	out := [][2]float64{{low, high}, {2*f.value - high, 2*f.value - low}, {low - bias, high - bias}}
	shippedLow, shippedHigh := calib.Interval(f.value, f.replicates)
	return append(out, [2]float64{shippedLow, shippedHigh})
}

// coverage counts, for each kind of interval, the trials in which it held the truth.
type coverage [4]float64

func (c *coverage) add(f figure, truth float64) {
	for i, interval := range f.intervals() {
		if interval[0] <= truth && truth <= interval[1] {
			c[i] += 100 / float64(*trials)
		}
	}
}

func TestIntervalsCoverThePopulationTruth(t *testing.T) {
	const shipped = 3
	var typical []float64
	for i, s := range settings {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		own, ts := s.truth(s.method), s.truth(s.ts)
		var single, paired coverage
		for range *trials {
			ece, difference := s.draw(random)
			single.add(ece, own)
			paired.add(difference, own-ts)
		}
		t.Logf("%-26s ECE %.3f against %.3f: paired %.1f, single %.1f", s.name, own, ts, paired, single)

		// The bounds leave room for the sampling error of 200 trials, which is 1.5 points at 95%.
		least := 91.0
		if own == 0 { // the known shortfall, which docs/methods.md states
			least = 60
		} else {
			typical = append(typical, paired[shipped])
		}
		if paired[shipped] < least || single[shipped] < max(least, 85) {
			t.Errorf("%s: the intervals covered %.1f%% of paired differences and %.1f%% of single ECEs", s.name, paired[shipped], single[shipped])
		}
	}
	if mean := stat.Mean(typical, nil); mean < 94 || mean > 98.5 {
		t.Errorf("paired intervals covered %.1f%% on average, want 95%% or a little more", mean)
	}
}
