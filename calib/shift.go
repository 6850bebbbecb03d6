package calib

import (
	"errors"
	"fmt"
	"math"
)

// MeanEntropy returns the mean over rows of the entropy of softmax(z / t), in
// nats. It is NaN if z is not valid or t is not positive and finite.
func MeanEntropy(z Logits, t Temperature) float64 {
	if z.Validate() != nil || !t.valid() {
		return math.NaN()
	}
	return meanEntropy(z, t)
}

func meanEntropy(z Logits, t Temperature) float64 {
	return average(rowEntropies(z, t))
}

func rowEntropies(z Logits, t Temperature) []float64 {
	entropies := make([]float64, z.Rows())
	overBlocks(len(entropies), func(start, end int) (_ struct{}) {
		for i := start; i < end; i++ {
			entropies[i] = rowEntropy(z.Row(i), float64(t))
		}
		return
	})
	return entropies
}

func average(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// EntropyShift returns the mean entropy of noisy over that of clean, less 1,
// both at temperature 1. The rows need not be paired.
//
// Zhang et al. print a mean of ratios, which is [RowEntropyShift]. This ratio of
// means is the form that comes close to the temperatures they report.
func EntropyShift(clean, noisy Logits) (float64, error) {
	if err := checkComparable(clean, noisy); err != nil {
		return 0, err
	}
	ratio := entropyRatio(meanEntropy(clean, 1), meanEntropy(noisy, 1))
	if math.IsInf(ratio, 0) {
		return 0, errors.New("the clean rows have no entropy to divide by; check the scale of the logits, or use the MMD shift")
	}
	return ratio - 1, nil
}

// RowEntropyShift returns the mean over rows of the entropy of the noisy row
// over that of the clean row, less 1, at temperature 1. Row i of noisy must come
// from row i of clean.
//
// A few confident clean rows dominate this mean, so prefer [EntropyShift].
func RowEntropyShift(clean, noisy Logits) (float64, error) {
	if err := checkPaired(clean, noisy); err != nil {
		return 0, err
	}
	sum := 0.0
	for i := range clean.Rows() {
		sum += entropyRatio(rowEntropy(clean.Row(i), 1), rowEntropy(noisy.Row(i), 1))
		if math.IsInf(sum, 0) {
			return 0, fmt.Errorf("clean row %d has no entropy to divide by; use the ratio of mean entropies", i)
		}
	}
	return sum/float64(clean.Rows()) - 1, nil
}

// MMDShift returns the mean over rows of √(2 − 2 exp(−d²/2)), where d is the
// Euclidean distance between the clean and the noisy probabilities at
// temperature 1. That is the maximum mean discrepancy of the two points under a
// Gaussian kernel of width 1. Row i of noisy must come from row i of clean.
func MMDShift(clean, noisy Logits) (float64, error) {
	if err := checkPaired(clean, noisy); err != nil {
		return 0, err
	}
	before, after := make([]float64, clean.Classes), make([]float64, clean.Classes)
	sum := 0.0
	for i := range clean.Rows() {
		softmax(before, clean.Row(i), 1)
		softmax(after, noisy.Row(i), 1)
		squared := 0.0
		for k, p := range before {
			squared += (p - after[k]) * (p - after[k])
		}
		sum += math.Sqrt(-2 * math.Expm1(-squared/2))
	}
	return sum / float64(clean.Rows()), nil
}

func rowEntropy(logits []float64, t float64) float64 {
	m := momentsOf(logits, t)
	return math.Log1p(m.rest) - m.mean
}

// entropyRatio returns noisy / clean, where two zeros mean no change.
func entropyRatio(clean, noisy float64) float64 {
	if clean == noisy {
		return 1
	}
	return noisy / clean
}

func checkComparable(clean, noisy Logits) error {
	if err := clean.Validate(); err != nil {
		return fmt.Errorf("clean rows: %w", err)
	}
	if err := noisy.Validate(); err != nil {
		return fmt.Errorf("noisy rows: %w", err)
	}
	if clean.Classes != noisy.Classes {
		return fmt.Errorf("clean rows have %d classes and noisy rows %d; take both from one model", clean.Classes, noisy.Classes)
	}
	return nil
}

func checkPaired(clean, noisy Logits) error {
	if err := checkComparable(clean, noisy); err != nil {
		return err
	}
	if clean.Rows() != noisy.Rows() {
		return fmt.Errorf("%d clean rows and %d noisy rows; give the same rows, in the same order, before and after noise",
			clean.Rows(), noisy.Rows())
	}
	return nil
}
