package kernel

import (
	"math/bits"
	"runtime"
	"slices"
)

const floatsInLine = 16

// Scratch lends the memory of activations, and keeps it for the next batch. The zero value
// is ready for use by one goroutine at a time.
type Scratch struct {
	free  [][]float32 // the latest last, as it is the likeliest to be in a cache
	arena *Arena      // closed when the scratch is collected
}

// Matrix returns one with any values in it. It is valid only while the scratch is reachable.
func (s *Scratch) Matrix(rows, columns int) Matrix {
	// Rows that are an odd number of cache lines apart spread over all of the cache's sets.
	stride := (ceilDiv(columns, floatsInLine) | 1) * floatsInLine
	return Matrix{s.floats(rows * stride), rows, columns, stride}
}

// Release takes back what [Scratch.Matrix] returned. Commands that are already on a [Queue]
// may still use it, since they run before those of the next borrower.
func (s *Scratch) Release(m Matrix) { s.free = append(s.free, m.data) }

// floats rounds sizes up to powers of two, so that batches of all shapes need few buffers.
func (s *Scratch) floats(count int) []float32 {
	size := 1 << bits.Len(uint(count-1))
	for i, buffer := range slices.Backward(s.free) {
		if cap(buffer) == size {
			s.free = slices.Delete(s.free, i, i+1)
			return buffer[:count]
		}
	}
	if s.arena == nil {
		s.arena = new(Arena)
		runtime.AddCleanup(s, (*Arena).Close, s.arena)
	}
	buffer, err := allocate[float32](s.arena, size)
	if err != nil {
		panic(err) // as Go's own heap does without memory
	}
	return buffer[:count]
}
