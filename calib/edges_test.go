package calib_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/calgrid/calgrid/calib"
)

// asProbabilities is a calibrator for rows that are probabilities already.
type asProbabilities struct{}

func (asProbabilities) LogProbs(dst, probs []float64) {
	for k, p := range probs {
		dst[k] = math.Log(p)
	}
}

func TestMetricsAtTheEdges(t *testing.T) {
	plain := calib.Temperature(1)
	for _, c := range []struct {
		name   string
		with   calib.Calibrator
		z      calib.Logits
		labels []int
		want   calib.Metrics
	}{
		{"certain and right", plain, rows(2, 1e300, -1e300), []int{0}, calib.Metrics{N: 1, Accuracy: 1}},
		{"difference overflows", plain, rows(2, 1.7e308, -1.7e308), []int{0}, calib.Metrics{N: 1, Accuracy: 1}},
		{"certain and all wrong", plain, rows(2, 5000, 0, 0, 1000), []int{1, 0}, calib.Metrics{N: 2, ECE: 1, NLL: 3000, Brier: 2}},
		{"ensemble past underflow", calib.Ensemble{Temperature: 2, Weights: [3]float64{1, 0, 0}}, rows(2, 5000, 0), []int{1},
			calib.Metrics{N: 1, ECE: 1, NLL: 2500, Brier: 2}},
		{"tie goes to the first", plain, rows(2, 3, 3), []int{0}, calib.Metrics{N: 1, Accuracy: 1, ECE: 0.5, NLL: math.Ln2, Brier: 0.5}},
		{"flattening keeps the prediction", calib.Ensemble{Temperature: 1, Weights: [3]float64{0, 0, 1}}, rows(2, 0, 3), []int{1},
			calib.Metrics{N: 1, Accuracy: 1, ECE: 0.5, NLL: math.Ln2, Brier: 0.5}},
		{"lacked class", plain, rows(2, 0, 0, 0, 0), []int{0, -1}, calib.Metrics{N: 2, Accuracy: 0.5, NLL: math.Ln2, Brier: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			nearMetrics(t, must(calib.Evaluate(c.with, c.z, c.labels, 10)), c.want)
		})
	}
}

// A right row on an edge and a wrong row just below it offset each other only
// if they share a bin.
func TestBinsAreClosedAbove(t *testing.T) {
	for _, bins := range []int{10, 15, 20, 100} {
		for i := bins/2 + 1; i <= bins; i++ {
			edge := float64(i) / float64(bins)
			below := edge - 1e-9
			m := must(calib.Evaluate(asProbabilities{}, rows(2, edge, 1-edge, below, 1-below), []int{1, 0}, bins))
			near(t, "ECE with a row below the edge", m.ECE, (edge+below-1)/2, sameSum)
			if above := edge + 1e-9; i < bins {
				m = must(calib.Evaluate(asProbabilities{}, rows(2, edge, 1-edge, above, 1-above), []int{1, 0}, bins))
				near(t, "ECE with a row above the edge", m.ECE, (edge+1-above)/2, sameSum)
			}
		}
	}
}

// With three rows of four right at one margin, the optimum is margin / ln 3.
func TestFitTemperatureFindsTheClosedForm(t *testing.T) {
	for _, margin := range []float64{0.02, 1, 7, 1000} {
		z := rows(2, slices.Repeat([]float64{margin, 0}, 5)...)
		got := must(calib.FitTemperature(z, []int{0, 0, -1, 0, 1}))
		if want := margin / math.Log(3); math.Abs(float64(got)-want) > 1e-8 || got.AtBound() {
			t.Errorf("margin %v: temperature %v, at bound %v; want %v", margin, got, got.AtBound(), want)
		}
	}
}

func TestFitsOnDegenerateRows(t *testing.T) {
	for _, c := range []struct {
		name     string
		z        calib.Logits
		want     calib.Temperature
		atBound  bool
		mixedECE float64
	}{
		{"all right", rows(2, 2, 0, 0, 2), 0.01, true, 0},
		{"all wrong", rows(2, 0, 2, 2, 0), 1000, true, 0.5},
		{"huge and half wrong", rows(2, 1.7e308, -1.7e308, 1.7e308, -1.7e308), 1000, true, 0},
		{"constant", rows(2, 4, 4, 4, 4), 1, false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			labels := []int{0, 1}
			if got := must(calib.FitTemperature(c.z, labels)); got != c.want || got.AtBound() != c.atBound {
				t.Errorf("temperature %v, at bound %v; want %v, %v", got, got.AtBound(), c.want, c.atBound)
			}
			ensemble := must(calib.FitEnsemble(c.z, labels))
			near(t, "ensemble's ECE", must(calib.Evaluate(ensemble, c.z, labels, 10)).ECE, c.mixedECE, 1e-9)
		})
	}
}

func TestShiftsOfUnchangedRowsAreZero(t *testing.T) {
	for _, z := range []calib.Logits{rows(2, 1, 0, -3, 2), rows(2, 1.7e308, -1.7e308)} {
		for _, shift := range []func(clean, noisy calib.Logits) (float64, error){calib.EntropyShift, calib.RowEntropyShift, calib.MMDShift} {
			near(t, "shift", must(shift(z, z)), 0, 0)
		}
	}
}

// At margin m the entropy tends to (1 + m) exp(−m), long after 1 − p rounds to 0.
func TestEntropyKeepsItsDigits(t *testing.T) {
	near(t, "entropy over its limit", calib.MeanEntropy(rows(2, 60, 0), 1)/(61*math.Exp(-60)), 1, sameSum)
}

func TestTransferGivesAUsableTemperature(t *testing.T) {
	near(t, "transferred", float64(calib.Temperature(2).Transfer(0.5)), 3, 0)
	for _, shift := range []float64{-1, -5, 1e308, math.Inf(1), math.Inf(-1), math.NaN()} {
		if _, err := calib.Evaluate(calib.Temperature(2).Transfer(shift), rows(2, 1, 0), []int{1}, 10); err != nil {
			t.Errorf("shift %v: %v", shift, err)
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	good, plain := rows(2, 1, 0), calib.Temperature(1)
	for want, err := range map[string]error{
		"at least 2 classes, not 0":  calib.Logits{}.Validate(),
		"no rows":                    rows(2).Validate(),
		"3 logits do not fill":       rows(2, 1, 2, 3).Validate(),
		"logit 1 of row 1 is NaN":    errorOf(calib.FitEnsemble(rows(2, 0, 0, 0, math.NaN()), []int{0, 0})),
		"row 0 is +Inf":              errorOf(calib.FitTemperature(rows(2, math.Inf(1), 0), []int{0})),
		"2 labels for 1 rows":        errorOf(calib.Evaluate(plain, good, []int{0, 1}, 10)),
		"label of row 0 is 2":        errorOf(calib.Evaluate(plain, good, []int{2}, 10)),
		"label of row 0 is -2":       errorOf(calib.FitTemperature(good, []int{-2})),
		"every label is -1":          errorOf(calib.FitEnsemble(good, []int{-1})),
		"bins is 0":                  errorOf(calib.Evaluate(plain, good, []int{0}, 0)),
		"calibrator is nil":          errorOf(calib.Evaluate(nil, good, []int{0}, 10)),
		"Temperature gives row 0":    errorOf(calib.Evaluate(calib.Temperature(-1), good, []int{0}, 10)),
		"use Temperature(1) for":     errorOf(calib.Evaluate(calib.Adapted{}, good, []int{0}, 10)),
		"sum to 0;":                  errorOf(calib.Evaluate(calib.Ensemble{Temperature: 1}, good, []int{0}, 10)),
		"sum to NaN":                 errorOf(calib.Evaluate(calib.Ensemble{Temperature: 1, Weights: [3]float64{2, -1, 0}}, good, []int{0}, 10)),
		"noisy rows: logits have no": errorOf(calib.EntropyShift(good, rows(2))),
		"2 classes and noisy rows 3": errorOf(calib.EntropyShift(good, rows(3, 1, 2, 3))),
		"1 clean rows and 2 noisy":   errorOf(calib.MMDShift(good, rows(2, 1, 2, 3, 4))),
		"clean rows have no entropy": errorOf(calib.EntropyShift(rows(2, 1e4, 0), good)),
		"clean row 0 has no entropy": errorOf(calib.RowEntropyShift(rows(2, 1e4, 0), good)),
		"clean rows: logits need":    errorOf(calib.RowEntropyShift(rows(1, 1), good)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
	if got := calib.MeanEntropy(good, 0); !math.IsNaN(got) {
		t.Errorf("entropy at temperature 0 = %v, want NaN", got)
	}
}

func errorOf[T any](_ T, err error) error { return err }
