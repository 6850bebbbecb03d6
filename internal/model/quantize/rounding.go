package quantize

// Rounding says how a row of a layer's input becomes bytes: each is Zero + x·factor/scale, to the
// nearest. The scale is the row's own, and takes its largest element to 255.
type Rounding struct {
	Factors  []float32 // for each channel; nil if all are 1
	Zero     uint8     // the byte that stands for 0
	Least    float32   // no scale is smaller
	OneSided bool      // negative elements are known to fit, and have no say in the scale
}

// NewRounding undoes the [Gains], which may be nil. If the input is known to reach only so far
// below 0, as after a GELU, that depth leaves more levels above. It is 0 if unknown.
func NewRounding(gains []float32, depth float32) Rounding {
	r := Rounding{Zero: 128, Least: 1e-20}
	if depth > 0 {
		const zero = 32
		r = Rounding{Zero: zero, Least: depth / zero, OneSided: true}
	}
	for _, gain := range gains {
		r.Factors = append(r.Factors, 1/gain)
	}
	return r
}
