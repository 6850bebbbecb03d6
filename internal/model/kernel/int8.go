package kernel

// #include "kernel.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/calgrid/calgrid/internal/model/quantize"
)

// The processor multiplies so many neighbouring inputs at once.
const group = 4

// RoundedColumns is the width of the matrix that holds rounded rows of so many values.
func RoundedColumns(inputs int) int { return ceilDiv(inputs, group) + 1 }

// Round turns each row of x into bytes and a scale, for [Queue.Int8Linear].
func (q *Queue) Round(rounded, x Matrix, how quantize.Rounding) {
	c := C.command{
		operation: C.ROUND, y: rounded.toC(x.rows, RoundedColumns(x.columns)), x: x.toC(x.rows, x.columns),
		zero: C.int(how.Zero), least: C.float(how.Least), one_sided: C.bool(how.OneSided),
	}
	if how.Factors != nil {
		c.scales = address(how.Factors, x.columns)
	}
	q.add(c)
}

// Int8Linear is a linear layer in 8-bit integers. It is safe for concurrent use.
type Int8Linear struct {
	inputs       int
	panels       []int32
	offsets      []int32 // cancel what the byte that stands for 0 adds to each output
	scales, bias []float32
}

// NewInt8Linear copies a layer into an arena. Its inputs will be rounded as how says.
func NewInt8Linear(arena *Arena, weights quantize.Matrix, bias []float32, how quantize.Rounding) (*Int8Linear, error) {
	outputs := len(weights.Scales)
	require(len(bias) == outputs, "there is not one bias for each output")
	inputs := len(weights.Values) / outputs
	depth := ceilDiv(inputs, group)
	panels, err := allocate[int32](arena, packedSize(depth, outputs))
	if err != nil {
		return nil, err
	}
	offsets := make([]int32, packedSize(1, outputs))
	for in := range inputs {
		for start := 0; start < outputs; start += panelColumns {
			values := weights.Values[in*outputs+start:][:min(panelColumns, outputs-start)]
			packed, offsets := panels[start*depth+in/group*panelColumns:][:len(values)], offsets[start:][:len(values)]
			for i, value := range values {
				packed[i] |= int32(value) << (in % group * 8)
				offsets[i] -= int32(how.Zero) * int32(int8(value))
			}
		}
	}
	return &Int8Linear{inputs, panels, offsets, weights.Scales, slices.Clone(bias)}, nil
}

// Int8Linear sets y to rounded·weightsᵀ + bias.
func (q *Queue) Int8Linear(y, rounded Matrix, layer *Int8Linear) {
	q.add(C.command{
		operation: C.MULTIPLY_INT8, y: y.toC(y.rows, len(layer.bias)), x: rounded.toC(y.rows, RoundedColumns(layer.inputs)),
		panels: unsafe.Pointer(&layer.panels[0]), offsets: (*C.int32_t)(&layer.offsets[0]),
		scales: address(layer.scales, y.columns), bias: address(layer.bias, y.columns),
	})
}
