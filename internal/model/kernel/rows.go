package kernel

// #include "kernel.h"
import "C"

import "slices"

// But for Gather, the commands here may be given one matrix as both result and argument.

// Activation is an element-wise function.
type Activation int

// The activations.
const (
	GELU     Activation = C.GELU      // by the error function
	GELUTanh Activation = C.GELU_TANH // the tanh approximation
	ReLU     Activation = C.RELU
	SiLU     Activation = C.SILU
	Tanh     Activation = C.TANH
)

// alike starts a command whose result has its argument's shape.
func alike(operation C.int, y, x Matrix) C.command {
	return C.command{operation: operation, y: y.toC(x.rows, x.columns), x: x.toC(x.rows, x.columns)}
}

// Activate sets y to f(x).
func (q *Queue) Activate(y, x Matrix, f Activation) {
	c := alike(C.ACTIVATE, y, x)
	c.function = C.int(f)
	q.add(c)
}

// Add sets y to a + b.
func (q *Queue) Add(y, a, b Matrix) {
	c := alike(C.ADD, y, a)
	c.addend = b.toC(a.rows, a.columns)
	q.add(c)
}

// LayerNorm gives each row of x the mean 0 and the variance 1, and then a gain and a bias.
func (q *Queue) LayerNorm(y, x Matrix, gain, bias []float32, epsilon float32) {
	c := alike(C.NORMALIZE, y, x)
	c.scales, c.bias, c.epsilon = address(gain, x.columns), address(bias, x.columns), C.float(epsilon)
	q.add(c)
}

// Copy sets y to x.
func (q *Queue) Copy(y, x Matrix) {
	if c := alike(C.GATHER, y, x); c.y != c.x {
		q.add(c)
	}
}

// Gather sets y to some rows of x, which it must not overlap.
func (q *Queue) Gather(y, x Matrix, rows []int64) {
	require(slices.Min(rows) >= 0 && slices.Max(rows) < int64(x.rows), "the rows are outside the matrix")
	q.add(C.command{operation: C.GATHER, y: y.toC(len(rows), x.columns), x: x.toC(x.rows, x.columns), rows: (*C.int64_t)(&rows[0])})
}

// PieceWidth is the length of a row of a [Mask]'s pool.
const PieceWidth = C.PIECE

// Mask is a dropout mask. Each of its rows is some rows of the pool, end to end and cut to
// length, and Picks names those for one row after another. Without a pool it is all ones.
type Mask struct {
	Pool  []float32
	Picks []int32
}

// toC checks that the mask covers a shape.
func (m Mask) toC(rows, columns int) (pool *C.float, picks *C.int32_t) {
	if m.Pool == nil {
		return nil, nil
	}
	count := rows * ceilDiv(columns, PieceWidth)
	require(len(m.Picks) >= count, "there are too few picks")
	var last uint32
	for _, pick := range m.Picks[:count] {
		last = max(last, uint32(pick))
	}
	return address(m.Pool, (int(last)+1)*PieceWidth), (*C.int32_t)(&m.Picks[0])
}

// Drop sets y to x·mask, element by element.
func (q *Queue) Drop(y, x Matrix, mask Mask) {
	if mask.Pool == nil {
		q.Copy(y, x)
		return
	}
	c := alike(C.DROP, y, x)
	c.pool, c.picks = mask.toC(x.rows, x.columns)
	q.add(c)
}
