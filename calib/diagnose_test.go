package calib_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/calgrid/calgrid/calib"
)

// The values come from reference/calib_diagnosis.py.
func TestDiagnosisAgreesWithNumPy(t *testing.T) {
	var cases []struct {
		Name            string
		Logits          calib.Logits
		Labels, Lengths []int
		Bins            int
		Seed            uint64
		Want            calib.Diagnosis
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/diagnosis.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		got := must(calib.Diagnose(calib.Temperature(1), c.Logits, c.Labels, calib.DiagnoseOptions{Bins: c.Bins, Seed: c.Seed, Lengths: c.Lengths}))
		check := func(what string, got, want, tolerance float64) {
			if !(math.Abs(got-want) <= tolerance) {
				t.Errorf("%s: %s is %v, want %v", c.Name, what, got, want)
			}
		}
		floorTolerance := 1e-12
		if c.Name == "full bins" { // which take the normal form
			floorTolerance = 0.01 * c.Want.ECEFloor
		}
		check("ECE", got.ECE, c.Want.ECE, 1e-12)
		check("adaptive ECE", got.AdaptiveECE, c.Want.AdaptiveECE, 1e-12)
		check("AURC", got.AURC, c.Want.AURC, 1e-12)
		check("the floor", got.ECEFloor, c.Want.ECEFloor, floorTolerance)
		for i, want := range c.Want.Replicates {
			check("a replicate", got.Replicates[i], want, 1e-12)
		}
		for i, want := range c.Want.Bins {
			check("a bin's count", float64(got.Bins[i].Count), float64(want.Count), 0)
			check("a bin's confidence", got.Bins[i].Confidence, want.Confidence, 1e-12)
			check("a bin's accuracy", got.Bins[i].Accuracy, want.Accuracy, 1e-12)
		}
	}
}

func TestTiedRowsCountAlikeInAnyOrder(t *testing.T) {
	z := calib.Logits{Classes: 2, Values: slices.Repeat([]float64{800, 0}, 4)} // confidence 1
	for _, labels := range [][]int{{1, 0, 0, 0}, {0, 0, 0, -1}} {
		d := must(calib.Diagnose(calib.Temperature(1), z, labels, calib.DiagnoseOptions{Bins: 1000}))
		if d.AURC != 0.25 || d.AdaptiveECE != 0.25 || d.ECEFloor != 0 || len(d.Bins) != 50 || d.Bins[49].Count != 4 {
			t.Errorf("labels %v: AURC %v, adaptive ECE %v, floor %v, bins %v", labels, d.AURC, d.AdaptiveECE, d.ECEFloor, d.Bins)
		}
	}
}

func TestDiagnoseTakesTenBinsUnlessTold(t *testing.T) {
	set := noisySet(300, 3, 0.3)
	d := must(calib.Diagnose(calib.Temperature(1), set.Logits, set.Labels, calib.DiagnoseOptions{}))
	if want := must(calib.Evaluate(calib.Temperature(1), set.Logits, set.Labels, 10)); d.Metrics != want || len(d.Bins) != 10 {
		t.Errorf("got %+v in %d bins, want %+v in 10", d.Metrics, len(d.Bins), want)
	}
}

func TestSentencesMustHoldEveryRow(t *testing.T) {
	z := calib.Logits{Classes: 2, Values: []float64{1, 0, 0, 1}}
	for _, lengths := range [][]int{{}, {1}, {1, 2}, {-1, 3}} {
		if _, err := calib.Diagnose(calib.Temperature(1), z, []int{0, 1}, calib.DiagnoseOptions{Lengths: lengths}); err == nil {
			t.Errorf("lengths %v were accepted for 2 rows", lengths)
		}
	}
}

func TestIntervalWithoutBiasIsThePercentileInterval(t *testing.T) {
	var replicates []float64
	for i := range 199 {
		replicates = append(replicates, float64(199-i))
	}
	if low, high := calib.Interval(100, replicates); math.Abs(low-5) > 1e-9 || math.Abs(high-195) > 1e-9 {
		t.Errorf("got %v to %v, want 5 to 195", low, high)
	}
	if low, high := calib.Interval(1, replicates[:1]); !math.IsNaN(low) || !math.IsNaN(high) {
		t.Errorf("one replicate gave %v to %v", low, high)
	}
}

// A sweep diagnoses each cell, 600 of them a model by default.
func BenchmarkDiagnose(b *testing.B) {
	for _, n := range []int{1000, 4000} {
		b.Run(fmt.Sprint(n, " rows"), func(b *testing.B) {
			set := noisySet(n, 6, 0.3)
			for b.Loop() {
				must(calib.Diagnose(calib.Temperature(1), set.Logits, set.Labels, calib.DiagnoseOptions{}))
			}
		})
	}
}
