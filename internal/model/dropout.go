package model

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Dropout is the method of Gal and Ghahramani, "Dropout as a Bayesian
// approximation": the mean of the probabilities of Samples passes, with Rate at
// every site that transformers drops at in train mode. Masks depend only on Seed,
// the row's tokens, the pass and the site.
type Dropout struct {
	Rate    float64
	Samples int
	Seed    int64
}

// meanOfPasses applies logMeanSoftmax to each of a text's rows of logits.
func meanOfPasses(passes [][]float64, classes int) []float64 {
	var mean []float64
	rows := make([][]float64, len(passes))
	for start := 0; start < len(passes[0]); start += classes {
		for i, logits := range passes {
			rows[i] = logits[start : start+classes]
		}
		mean = append(mean, logMeanSoftmax(rows)...)
	}
	return mean
}

// logMeanSoftmax returns the logarithm of the mean of the passes' probabilities.
// It stays in log space, so a class that every pass rules out remains finite.
func logMeanSoftmax(passes [][]float64) []float64 {
	normalisers := make([]float64, len(passes))
	for i, logits := range passes {
		normalisers[i] = floats.LogSumExp(logits)
	}
	mean := make([]float64, len(passes[0]))
	logProbabilities := make([]float64, len(passes))
	for class := range mean {
		for i, logits := range passes {
			logProbabilities[i] = logits[class] - normalisers[i]
		}
		mean[class] = floats.LogSumExp(logProbabilities) - math.Log(float64(len(passes)))
	}
	return mean
}
