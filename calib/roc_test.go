package calib_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/calgrid/calgrid/calib"
)

func normalScores(random *rand.Rand, n int, mean float64) []float64 {
	scores := make([]float64, n)
	for i := range scores {
		scores[i] = mean + random.NormFloat64()
	}
	return scores
}

func TestROCHasEveryCornerOfASmallSet(t *testing.T) {
	fpr, tpr, err := calib.ROC([]float64{2, 4, 2, 3}, []float64{2, 1}, 5)
	if err != nil || !slices.Equal(fpr, []float64{0, 0, 0, 0.5, 1}) || !slices.Equal(tpr, []float64{0, 0.25, 0.5, 1, 1}) {
		t.Errorf("got %v, %v, %v", fpr, tpr, err)
	}
}

func TestAThinnedROCKeepsItsEndsAndItsArea(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	id, ood := normalScores(random, 3000, 1), normalScores(random, 700, 0)
	fpr, tpr, err := calib.ROC(id, ood, 101)
	if err != nil || len(fpr) != 101 || fpr[0]+tpr[0] != 0 || fpr[100]+tpr[100] != 2 {
		t.Fatalf("got %v, %v, %v", fpr, tpr, err)
	}
	area := 0.0
	for i := 1; i < len(fpr); i++ {
		area += (fpr[i] - fpr[i-1]) * (tpr[i] + tpr[i-1]) / 2
	}
	if want := must(calib.EvaluateDetector(id, ood)).AUROC; math.Abs(area-want) > 1e-3 {
		t.Errorf("the area is %v, want %v", area, want)
	}
}

// The words of a sentence share most of their score, so an interval that drew words would be far too narrow.
func TestAUROCIntervalCoversTheTruth(t *testing.T) {
	const trials, sentences, wordSD = 400, 60, 0.3
	random := rand.New(rand.NewPCG(2, 2))
	draw := func(mean float64) (set calib.ScoreSet) {
		for _, level := range normalScores(random, sentences, mean) {
			set.Lengths = append(set.Lengths, 1+random.IntN(5))
			for _, offset := range normalScores(random, set.Lengths[len(set.Lengths)-1], 0) {
				set.Scores = append(set.Scores, level+wordSD*offset)
			}
		}
		return set
	}
	truth := (1 + math.Erf(1/(2*math.Hypot(1, wordSD)))) / 2 // of two normals whose means lie 1 apart
	covered := 0.0
	for trial := range trials {
		low, high, err := calib.AUROCInterval(uint64(trial), draw(1), draw(0))
		if err != nil {
			t.Fatal(err)
		}
		if low <= truth && truth <= high {
			covered++
		}
	}
	t.Logf("covered %.0f of %d", covered, trials)
	if share := covered / trials; share < 0.91 || share > 0.98 {
		t.Errorf("the interval covered the truth in %.1f%% of trials", 100*share)
	}
}

// Were both sets drawn alike, every replicate of a set against itself would be one half.
func TestAUROCIntervalDrawsTheSetsApart(t *testing.T) {
	const n = 500
	set := calib.ScoreSet{Scores: normalScores(rand.New(rand.NewPCG(3, 3)), n, 0)}
	low, high, err := calib.AUROCInterval(1, set, set)
	want := 2 * 1.96 * math.Sqrt((2*n+1)/(12.0*n*n)) // from the variance of Mann and Whitney's U
	if err != nil || math.Abs((high-low)/want-1) > 0.2 {
		t.Errorf("got %v to %v, %v; want a width near %v", low, high, err, want)
	}
}

func TestAUROCIntervalRefusesWhatDoesNotFit(t *testing.T) {
	two := []float64{1, 2}
	for _, set := range []calib.ScoreSet{
		{}, {Scores: []float64{math.NaN()}}, {Scores: two, Lengths: []int{1}}, {Scores: two, Lengths: []int{3}}, {Scores: two, Lengths: []int{0, 2}},
	} {
		if _, _, err := calib.AUROCInterval(1, calib.ScoreSet{Scores: two}, set); err == nil {
			t.Errorf("%v was accepted", set)
		}
	}
}
