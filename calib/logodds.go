package calib

import (
	"math"
	"slices"
)

// MaxLogOdds returns ln(p / (1 − p)) for each row, where p is the top
// probability of softmax(z / t). It ranks rows as p does, but stays finite and
// keeps them apart where p rounds to 1. Every value is NaN if z is not valid or
// t is not positive and finite.
//
// At temperature 1 this is the detector of Hendrycks and Gimpel, "A Baseline for
// Detecting Misclassified and Out-of-Distribution Examples in Neural Networks"
// (ICLR 2017). On the logits of perturbed input it is ODIN, from Liang, Li and
// Srikant, "Enhancing the Reliability of Out-of-distribution Image Detection in
// Neural Networks" (ICLR 2018).
func MaxLogOdds(z Logits, t Temperature) []float64 {
	if !t.valid() {
		return slices.Repeat([]float64{math.NaN()}, z.Rows())
	}
	return scoreRows(z, func(logits []float64) float64 { return topLogOdds(logits, float64(t)) })
}

// topLogOdds measures every logit from the runner-up, so that the sum over the
// losing classes neither underflows nor overflows.
func topLogOdds(logits []float64, t float64) float64 {
	top, second := 0, 1
	for k := 1; k < len(logits); k++ {
		if logits[k] > logits[top] {
			top, second = k, top
		} else if logits[k] > logits[second] {
			second = k
		}
	}
	rest := 0.0
	for k, v := range logits {
		if k != top && k != second {
			rest += math.Exp((v - logits[second]) / t)
		}
	}
	return min((logits[top]-logits[second])/t, math.MaxFloat64) - math.Log1p(rest)
}

// MeanLogOdds returns the log-odds of the mean of some probabilities, given
// theirs. It makes a sentence's score from its words' [MaxLogOdds], and keeps
// sentences apart where the mean rounds to 1. It is NaN if there are no values
// or one is NaN.
func MeanLogOdds(logOdds []float64) float64 {
	if len(logOdds) == 0 {
		return math.NaN()
	}
	if slices.Min(logOdds) == slices.Max(logOdds) {
		return logOdds[0] // exactly, so that rounding breaks no tie
	}
	// Σ p and Σ (1 − p) are kept as logarithms, because 1 − p is all that tells confident words apart.
	sumFor, sumAgainst := math.Inf(-1), math.Inf(-1)
	for _, x := range logOdds {
		correction := math.Log1p(math.Exp(-math.Abs(x)))
		sumFor = logAdd(sumFor, min(x, 0)-correction)
		sumAgainst = logAdd(sumAgainst, min(-x, 0)-correction)
	}
	return sumFor - sumAgainst
}
