package kernel

// #include "kernel.h"
import "C"

import (
	"context"
	"slices"
	"unsafe"
)

const panelColumns = C.PANEL

// packedSize counts the elements in the panels of the right side of a product.
func packedSize(depth, columns int) int { return depth * ceilDiv(columns, panelColumns) * panelColumns }

// Linear is a linear layer in float32. It is safe for concurrent use.
type Linear struct {
	inputs       int
	panels, bias []float32
}

// NewLinear copies a layer, whose weights have a row for each output, into an arena.
func NewLinear(arena *Arena, weights Matrix, bias []float32) (*Linear, error) {
	require(len(bias) == weights.rows, "there is not one bias for each output")
	panels, err := allocate[float32](arena, packedSize(weights.columns, weights.rows))
	if err != nil {
		return nil, err
	}
	var q Queue
	q.add(C.command{operation: C.PACK_TRANSPOSED, x: weights.toC(weights.rows, weights.columns), panels: unsafe.Pointer(&panels[0])})
	return &Linear{weights.columns, panels, slices.Clone(bias)}, q.Run(context.Background())
}

// Linear sets y, which must not overlap x, to x·weightsᵀ + bias.
func (q *Queue) Linear(y, x Matrix, layer *Linear) {
	q.add(C.command{
		operation: C.MULTIPLY, y: y.toC(x.rows, len(layer.bias)), x: x.toC(x.rows, layer.inputs),
		panels: unsafe.Pointer(&layer.panels[0]), bias: address(layer.bias, y.columns),
	})
}
