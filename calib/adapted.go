package calib

import (
	"fmt"
	"math"
)

// MinShiftRows is about the fewest rows on which a shift can be measured.
const MinShiftRows = 128

const (
	// leastEntropy is the floor of both mean entropies in a ratio, which so stays positive and finite.
	leastEntropy = 1e-12
	// rangeSlack is how far s may leave its fitted range without a warning: about
	// twice its sampling error on MinShiftRows rows.
	rangeSlack = 0.25
)

// Adapted is the calibrator for one set or window of rows, and what was measured on them.
type Adapted struct {
	Calibrator
	// Temperature is the one that the method chose: t for ets, and for
	// transfer-adaptive the geometric mean over the rows.
	Temperature float64
	// Shift is r − 1, where r is the mean entropy of the rows over that of the
	// clean ones. Both are taken at T_c, but at 1 for transfer-entropy.
	Shift float64
	// HasShift reports whether the method acts on Shift.
	HasShift bool
	// Rows is the number of rows that were measured.
	Rows int
	// Beyond reports whether Shift is well outside the shifts that the method was fitted on.
	Beyond bool

	measures bool // whether the calibrator depends on the rows
}

// Warnings says, in sentences for the user, what makes the calibrator doubtful
// for these rows. See also [Fitted.Warnings].
func (a Adapted) Warnings() []string {
	var warnings []string
	if a.measures && a.Rows < MinShiftRows {
		warnings = append(warnings, fmt.Sprintf("a shift needs about %d rows to be measured, and this one has %d; give more rows at a time", MinShiftRows, a.Rows))
	}
	if a.Beyond {
		warnings = append(warnings, fmt.Sprintf("the shift, %.3g, is outside the range that the calibrator was fitted on; "+
			"check it on labelled rows like these, or fit it again with them", a.Shift))
	}
	return warnings
}

// For adapts f to the rows of one set, which need no labels.
func (f *Fitted) For(target Logits) (Adapted, error) {
	if err := f.validate(); err != nil {
		return Adapted{}, err
	}
	if err := f.checkRows(target); err != nil {
		return Adapted{}, err
	}
	entropies := rowEntropies(target, f.shiftTemperature())
	a := f.adapt(average(entropies), len(entropies))
	switch f.Method {
	case methodAdaptive:
		a.Temperature = float64(a.Calibrator.(adaptive).meanTemperature(entropies, target.Classes))
	case methodATC:
		doubted := 0
		for i := range target.Rows() {
			if f.doubts(target.Row(i)) {
				doubted++
			}
		}
		a.use(matchErrors(target, doubted, f.Clean.Temperature))
	}
	return a, nil
}

func (f *Fitted) checkRows(z Logits) error {
	if z.Classes != len(f.Classes) {
		return fmt.Errorf("the calibrator is for %d classes, and the logits have %d; use one fitted on the same model", len(f.Classes), z.Classes)
	}
	return z.Validate()
}

// measures reports whether the calibrator depends on the rows that it is for.
func (f *Fitted) measures() bool {
	return f.Method == methodEntropy || f.Method == methodPower || f.Method == methodAdaptive || f.Method == methodATC
}

// shiftTemperature is the temperature at which f measures entropy.
func (f *Fitted) shiftTemperature() Temperature {
	if f.Method == methodEntropy {
		return 1
	}
	return f.Clean.Temperature
}

// adapt does all that follows from the rows' mean entropy. The temperatures of
// atc and transfer-adaptive need the rows themselves, and are left to the caller.
func (f *Fitted) adapt(mean float64, rows int) Adapted {
	p, clean := f.Parameters, f.Clean.Temperature
	r := flooredRatio(f.Clean.ScaledEntropy, mean)
	a := Adapted{Rows: rows}
	switch f.Method {
	case methodBase:
		a.use(1)
	case methodTS:
		a.use(clean)
	case methodShifted:
		a.use(Temperature(*p.Temperature))
	case methodETS:
		a.Calibrator, a.Temperature = Ensemble{*p.Temperature, [3]float64(p.Weights)}, *p.Temperature
	case methodEntropy:
		r, a.HasShift = flooredRatio(f.Clean.Entropy, mean), true
		a.use(clean.times(r))
	case methodPower:
		a.HasShift = true
		a.use(clean.times(math.Pow(r, *p.Gamma)))
	case methodAdaptive:
		a.Calibrator, a.HasShift = adaptive{clean, adaptiveVector(p.Weights), setFeature(r)}, true
	}
	a.Shift, a.measures = r-1, f.measures()
	if ends := p.LogRatioRange; len(ends) > 0 {
		s := math.Log(r)
		a.Beyond = s < ends[0]-rangeSlack || s > ends[1]+rangeSlack
	}
	return a
}

func (a *Adapted) use(t Temperature) {
	a.Calibrator, a.Temperature = t, float64(t)
}

// flooredRatio returns r, the ratio of two mean entropies.
func flooredRatio(clean, target float64) float64 {
	return max(target, leastEntropy) / max(clean, leastEntropy)
}
