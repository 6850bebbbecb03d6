package calib

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The methods that can be saved, by their names in a sweep file.
const (
	methodBase     = "base"
	methodTS       = "ts"
	methodETS      = "ets"
	methodEntropy  = "transfer-entropy"
	methodPower    = "transfer-power"
	methodAdaptive = "transfer-adaptive"
	methodATC      = "atc"
	methodShifted  = "ts-shifted"
)

var methods = []string{methodBase, methodTS, methodETS, methodEntropy, methodPower, methodAdaptive, methodATC, methodShifted}

func checkMethod(method string) error {
	if !slices.Contains(methods, method) {
		return fmt.Errorf("the method %q is not one that can be saved; use %s", method, strings.Join(methods, ", "))
	}
	return nil
}

// Fit fits a method on clean validation rows. The methods are base, ts, ets,
// transfer-entropy, transfer-power, transfer-adaptive, atc and ts-shifted.
//
// transfer-power, transfer-adaptive and ts-shifted also need labelled shifted
// sets, such as the validation rows under several intensities of noise. The
// other methods ignore them. To fit several methods, a [Fitter] is quicker.
func Fit(method string, val Set, shifted ...Set) (*Fitted, error) {
	if err := checkMethod(method); err != nil {
		return nil, err
	}
	fitter, err := NewFitter(val)
	if err != nil {
		return nil, err
	}
	return fitter.Fit(method, shifted...)
}

// A Fitter fits several methods on one validation set, which it checks and
// measures once. It keeps the set, which must not change meanwhile, and is safe
// for concurrent use.
type Fitter struct {
	val       Set
	entropies []float64 // of each row at T_c
	clean     Reference
}

// NewFitter fits the clean temperature and takes the reference figures.
func NewFitter(val Set) (*Fitter, error) {
	z := val.Logits
	if _, err := countKnown(z, val.Labels); err != nil {
		return nil, fmt.Errorf("validation rows: %w", err)
	}
	right := 0
	for i, label := range val.Labels {
		if argmax(z.Row(i)) == label {
			right++
		}
	}
	t := fitPooled(val)
	entropies := rowEntropies(z, t)
	return &Fitter{val, entropies, Reference{
		Rows:          z.Rows(),
		Accuracy:      float64(right) / float64(z.Rows()),
		Temperature:   t,
		Entropy:       meanEntropy(z, 1),
		ScaledEntropy: average(entropies),
	}}, nil
}

// Fit is the function [Fit] on the fitter's validation set.
func (f *Fitter) Fit(method string, shifted ...Set) (*Fitted, error) {
	if err := checkMethod(method); err != nil {
		return nil, err
	}
	if method == methodPower || method == methodAdaptive || method == methodShifted {
		if err := f.checkShifted(method, shifted); err != nil {
			return nil, err
		}
	}
	fitted := &Fitted{Format: format, Method: method, Clean: f.clean}
	for k := range f.val.Logits.Classes {
		fitted.Classes = append(fitted.Classes, strconv.Itoa(k))
	}
	switch method {
	case methodETS:
		e := fitEnsemble(f.val)
		fitted.Parameters = Parameters{Temperature: &e.Temperature, Weights: e.Weights[:]}
	case methodPower:
		fitted.Parameters = f.fitPower(shifted)
	case methodAdaptive:
		fitted.Parameters = f.fitAdaptive(shifted)
	case methodATC:
		fitted.Parameters.Threshold = new(fitThreshold(f.val, f.clean.Temperature))
	case methodShifted:
		fitted.Parameters.Temperature = new(float64(fitPooled(shifted...)))
	}
	return fitted, nil
}

func (f *Fitter) checkShifted(method string, shifted []Set) error {
	if len(shifted) == 0 {
		return fmt.Errorf("%s needs labelled shifted rows, such as the validation rows under noise; give one set or more", method)
	}
	for j, set := range shifted {
		if _, err := countKnown(set.Logits, set.Labels); err != nil {
			return fmt.Errorf("shifted set %d of %d: %w", j+1, len(shifted), err)
		}
		if got, want := set.Logits.Classes, f.val.Logits.Classes; got != want {
			return fmt.Errorf("shifted set %d of %d has %d classes and the validation rows %d; take both from one model",
				j+1, len(shifted), got, want)
		}
	}
	return nil
}

// fitPower fits a line through the origin to ln(T / T_c) against ln r.
func (f *Fitter) fitPower(shifted []Set) Parameters {
	var xy, xx, lowest, highest, gamma float64
	for _, set := range shifted {
		x := math.Log(flooredRatio(f.clean.ScaledEntropy, meanEntropy(set.Logits, f.clean.Temperature)))
		y := math.Log(float64(fitPooled(set) / f.clean.Temperature))
		xy += x * y
		xx += x * x
		lowest, highest = min(lowest, x), max(highest, x)
	}
	if xy > 0 {
		gamma = xy / xx
	}
	return Parameters{Gamma: &gamma, LogRatioRange: []float64{lowest, highest}}
}

func (f *Fitter) fitAdaptive(shifted []Set) Parameters {
	parts := []adaptivePart{{part{f.val, 1}, f.entropies, 0}}
	var lowest, highest float64
	for _, set := range shifted {
		entropies := rowEntropies(set.Logits, f.clean.Temperature)
		r := flooredRatio(f.clean.ScaledEntropy, average(entropies))
		parts = append(parts, adaptivePart{part{set, 1}, entropies, setFeature(r)})
		lowest, highest = min(lowest, math.Log(r)), max(highest, math.Log(r))
	}
	weights := fitAdaptive(parts, f.clean.Temperature)
	return Parameters{Weights: weights[:], LogRatioRange: []float64{lowest, highest}}
}

// Warnings says, in sentences for the user, what makes the fit doubtful. See
// also [Adapted.Warnings].
func (f *Fitted) Warnings() []string {
	var warnings []string
	atBound := func(rows string, t Temperature) {
		if t <= minFitted {
			warnings = append(warnings, fmt.Sprintf("the temperature of the %s rows is at its lower bound, %v, "+
				"as when the model makes no error on them; use more rows, and none that it was trained on", rows, minFitted))
		} else if t >= maxFitted {
			warnings = append(warnings, fmt.Sprintf("the temperature of the %s rows is at its upper bound, %v, "+
				"as when the model does no better than chance; check the order of the labels", rows, maxFitted))
		}
	}
	atBound("validation", f.Clean.Temperature)
	if t := f.Parameters.Temperature; f.Method == methodShifted && t != nil {
		atBound("shifted", Temperature(*t))
	}
	if f.measures() && f.Clean.Rows < MinShiftRows {
		warnings = append(warnings, fmt.Sprintf("shift is measured against %d validation rows, and needs about %d; use more", f.Clean.Rows, MinShiftRows))
	}
	if f.Clean.ScaledEntropy < leastEntropy || f.Method == methodEntropy && f.Clean.Entropy < leastEntropy {
		warnings = append(warnings, "the validation rows have no entropy to measure a shift against; "+
			"check the scale of the logits, and use rows on which the model makes some errors")
	}
	return warnings
}
