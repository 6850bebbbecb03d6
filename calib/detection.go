package calib

import (
	"fmt"
	"math"
	"slices"
)

// Detection says how well scores tell in-distribution rows from
// out-of-distribution ones. In-distribution is the positive class, and a higher
// score means in-distribution. Each figure is a fraction.
type Detection struct {
	// AUROC is the chance that an in-distribution row scores above an
	// out-of-distribution one, ties counting half.
	AUROC float64
	// FPR95 is the share of out-of-distribution rows at or above the highest
	// threshold that keeps 95% of in-distribution rows.
	FPR95 float64
	// AUPRIn is the average precision for in-distribution rows, with no
	// interpolation. Chance is their share of all rows.
	AUPRIn float64
}

// EvaluateDetector judges the scores of in-distribution and out-of-distribution
// rows. Each set needs one score or more, and none may be NaN. The time is linear in
// their number.
func EvaluateDetector(id, ood []float64) (Detection, error) {
	id, err := sortedScores("in-distribution", id)
	if err != nil {
		return Detection{}, err
	}
	ood, err = sortedScores("out-of-distribution", ood)
	if err != nil {
		return Detection{}, err
	}
	var d Detection
	lostAt95 := len(id) / 20
	below := 0 // out-of-distribution scores under the threshold
	for start := 0; start < len(id); {
		threshold := id[start]
		for below < len(ood) && ood[below] < threshold {
			below++
		}
		end, tied := start+leadingEqual(id[start:], threshold), leadingEqual(ood[below:], threshold)
		kept, admitted := float64(len(id)-start), float64(len(ood)-below)
		// Sums of halves are exact, so equal rankings give equal bits.
		d.AUROC += float64(end-start) * (float64(below) + float64(tied)/2)
		d.AUPRIn += float64(end-start) * kept / (kept + admitted)
		if start <= lostAt95 {
			d.FPR95 = admitted / float64(len(ood))
		}
		start = end
	}
	d.AUROC /= float64(len(id)) * float64(len(ood))
	d.AUPRIn /= float64(len(id))
	return d, nil
}

func sortedScores(kind string, scores []float64) ([]float64, error) {
	if len(scores) == 0 {
		return nil, fmt.Errorf("there are no %s scores; give each set one row or more", kind)
	}
	if at := slices.IndexFunc(scores, math.IsNaN); at >= 0 {
		return nil, fmt.Errorf("%s score %d is NaN; check that the logits are finite and the temperature is positive", kind, at)
	}
	return radixSorted(scores), nil
}

// radixSorted returns the values, none of them NaN, in rising order. ODIN's
// search sorts every token at every grid point, and on sets of that size this is
// several times faster than slices.Sort.
func radixSorted(values []float64) []float64 {
	// Keys rise as the values do once the sign bit is flipped, and with it every
	// bit of a negative value.
	digit := func(v float64, shift int) uint8 {
		bits := math.Float64bits(v)
		return uint8((bits ^ (-(bits >> 63) | 1<<63)) >> shift)
	}
	from, to := slices.Clone(values), make([]float64, len(values))
	for shift := 0; shift < 64; shift += 8 {
		var next [256]int
		for _, v := range from {
			next[digit(v, shift)]++
		}
		start := 0
		for d, count := range next {
			next[d], start = start, start+count
		}
		for _, v := range from {
			d := digit(v, shift)
			to[next[d]] = v
			next[d]++
		}
		from, to = to, from
	}
	return from
}

// leadingEqual counts the values at the start that equal v.
func leadingEqual(values []float64, v float64) int {
	n := 0
	for n < len(values) && values[n] == v {
		n++
	}
	return n
}
