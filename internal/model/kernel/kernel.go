// Package kernel is the arithmetic of a transformer's forward pass, for x86-64 processors with
// AVX-512 and VNNI. There the matrix products are so fast that ONNX Runtime's copies between
// operators, and its waits for weights, cost a fifth of the time.
//
// Work is put on a [Queue]. A row of a command's result depends on the same row of its arguments
// alone, to the bit, and in [Queue.Attend] on the rows of one text. Shapes that do not
// fit are the caller's fault, and panic. Nothing may be computed unless [Available] is true.
package kernel

// The C standard's mode keeps GCC from fusing multiplications and additions that the source does not.

// #cgo CFLAGS: -O3 -std=c11
// #include "kernel.h"
import "C"

import (
	"fmt"

	"golang.org/x/sys/cpu"
)

// Available reports whether this processor can run the kernels.
func Available() bool { return cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VNNI }

// Matrix is a view of rows of floats.
type Matrix struct {
	data                  []float32 // from the first row's start to the last row's end, at least
	rows, columns, stride int
}

// View returns the matrix whose rows lie end to end in values.
func View(values []float32, columns int) Matrix {
	return Matrix{values, len(values) / columns, columns, columns}
}

// Rows is the number of rows.
func (m Matrix) Rows() int { return m.rows }

// Columns is the number of columns.
func (m Matrix) Columns() int { return m.columns }

// Slice returns count rows, and at least one.
func (m Matrix) Slice(first, count int) Matrix {
	require(first >= 0 && count > 0 && first+count <= m.rows, "the rows are outside the matrix")
	return Matrix{m.data[first*m.stride:], count, m.columns, m.stride}
}

// SliceColumns returns count columns, and at least one.
func (m Matrix) SliceColumns(first, count int) Matrix {
	require(first >= 0 && count > 0 && first+count <= m.columns, "the columns are outside the matrix")
	return Matrix{m.data[first:], m.rows, count, m.stride}
}

// Values returns a copy of the rows, end to end.
func (m Matrix) Values() []float32 {
	values := make([]float32, 0, m.rows*m.columns)
	for i := range m.rows {
		values = append(values, m.data[i*m.stride:][:m.columns]...)
	}
	return values
}

// toC checks the shape, which is all that keeps the C code within the matrix.
func (m Matrix) toC(rows, columns int) C.matrix {
	if m.rows != rows || m.columns != columns {
		panic(fmt.Sprintf("kernel: a matrix is %d by %d, not %d by %d", m.rows, m.columns, rows, columns))
	}
	return C.matrix{data: address(m.data, (rows-1)*m.stride+columns), rows: C.long(rows), columns: C.long(columns), stride: C.long(m.stride)}
}

// address checks that there are at least count values.
func address(values []float32, count int) *C.float {
	require(len(values) >= count, "there are too few values")
	return (*C.float)(&values[0])
}

func require(holds bool, otherwise string) {
	if !holds {
		panic("kernel: " + otherwise)
	}
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
