package calib

import "math"

const (
	// newtonTolerance is the relative step that ends a search. The error left
	// after that step is about its square.
	newtonTolerance = 1e-7
	// bisectionTolerance is relative, and leaves an error under 1e-8 at maxFitted.
	bisectionTolerance = 1e-12
	// leastSlope keeps a sum that is about to underflow from passing for a root.
	leastSlope = 1e-200
)

// An excess says how overconfident a temperature is: value is positive if t is
// too low. Both results may carry any one positive factor; apart from it, slope
// is the derivative of value in 1/t, divided by t.
type excess func(t Temperature) (value, slope float64)

// solve returns the temperature in [low, high] at which f falls through 0, or
// the end that is nearest to one. It returns 1 if f is 0 at both ends.
//
// It takes Newton steps in 1/T from start while they shrink, and bisects
// otherwise. Each call of f is a pass over the rows, so the ends are looked at
// only when Newton's method first fails.
func (f excess) solve(start, low, high Temperature) Temperature {
	first, last := low, high
	bracketed, previous := false, math.Inf(1)
	for t := min(max(start, low), high); high-low > bisectionTolerance*low || !bracketed; {
		value, slope := f(t)
		step := value / slope
		next := t / Temperature(1-step)
		if slope > leastSlope && math.Abs(step) < newtonTolerance {
			return min(max(next, first), last)
		}
		if value > 0 {
			low = t
		} else {
			high = t
		}
		if slope > leastSlope && low < next && next < high && math.Abs(step) < previous/2 {
			t, previous = next, math.Abs(step)
			continue
		}
		if !bracketed {
			atFirst, _ := f(first)
			atLast, _ := f(last)
			switch {
			case atFirst == 0 && atLast == 0:
				return 1
			case atFirst <= 0:
				return first
			case atLast >= 0:
				return last
			}
			bracketed = true
		}
		t, previous = Temperature(math.Sqrt(float64(low*high))), math.Inf(1)
	}
	return (low + high) / 2
}

// moments describes softmax(logits / t) through x = (logits − largest) / t,
// with one exponential for each class but the top one.
type moments struct {
	largest        float64 // the largest logit
	rest           float64 // Σ exp x without the top class, whose term is 1
	mean, variance float64 // of x
}

func momentsOf(logits []float64, t float64) moments {
	top := argmax(logits)
	largest := logits[top]
	var rest, first, second float64
	for k, v := range logits {
		if k == top {
			continue
		}
		x := (v - largest) / t
		if e := math.Exp(x); e > 0 { // x may be −Inf
			rest += e
			first += e * x
			second += e * x * x
		}
	}
	mean := first / (1 + rest)
	return moments{largest, rest, mean, second/(1+rest) - mean*mean}
}
