package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/mat"
)

// bench makes matrices that show any access outside them.
type bench struct {
	*testing.T
	*rand.Rand
	Queue
	arena Arena
	made  []Matrix
}

func newBench(t *testing.T) *bench {
	if !Available() {
		t.Skip("needs a processor with AVX-512 and VNNI")
	}
	b := &bench{T: t, Rand: rand.New(rand.NewPCG(1, 2))}
	t.Cleanup(b.arena.Close)
	return b
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// gap lies between the rows of a matrix, and spoils any sum that reads it.
const gap = 1e30

// matrix returns normal random numbers. The page after the last may not be touched.
func (b *bench) matrix(rows, columns int) Matrix {
	stride, page := columns+b.IntN(3), os.Getpagesize()
	count := (rows-1)*stride + columns
	end := ceilDiv(4*count, page) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	b.check(err)
	b.Cleanup(func() { b.check(unix.Munmap(memory)) })
	b.check(unix.Mprotect(memory[end:], unix.PROT_NONE))
	m := Matrix{unsafe.Slice((*float32)(unsafe.Pointer(&memory[end-4*count])), count), rows, columns, stride}
	for i := range m.data {
		if m.data[i] = gap; i%stride < columns {
			m.data[i] = float32(b.NormFloat64())
		}
	}
	b.made = append(b.made, m)
	return m
}

func (b *bench) vector(size int) []float32 { return b.matrix(1, size).data }

// mask returns one, and the matrix that it stands for.
func (b *bench) mask(rows, columns int) (Mask, *mat.Dense) {
	const poolRows = 5
	mask, whole := Mask{Pool: b.vector(poolRows * PieceWidth)}, mat.NewDense(rows, columns, nil)
	for i := range rows {
		for j := range columns {
			if j%PieceWidth == 0 {
				mask.Picks = append(mask.Picks, b.Int32N(poolRows))
			}
			whole.Set(i, j, float64(mask.Pool[int(mask.Picks[len(mask.Picks)-1])*PieceWidth+j%PieceWidth]))
		}
	}
	return mask, whole
}

// run does the commands, and checks that they wrote in no gap.
func (b *bench) run() {
	b.Helper()
	b.check(b.Queue.Run(b.Context()))
	for _, m := range b.made {
		for i, v := range m.data {
			if i%m.stride >= m.columns && v != gap {
				b.Fatalf("%v was written between the rows of a %d by %d matrix", v, m.rows, m.columns)
			}
		}
	}
	b.made = nil
}

// expect allows an error relative to the wanted value, or to 1 if that is more.
func (b *bench) expect(got Matrix, want mat.Matrix, tolerance float64) {
	b.Helper()
	b.run()
	for at, value := range got.Values() {
		i, j := at/got.columns, at%got.columns
		if w := want.At(i, j); !(math.Abs(float64(value)-w) <= tolerance*max(1, math.Abs(w))) {
			b.Fatalf("in a %d by %d matrix, (%d, %d) is %v, want %v", got.rows, got.columns, i, j, value, w)
		}
	}
}

func widen(m Matrix) *mat.Dense {
	wide := mat.NewDense(m.rows, m.columns, nil)
	for i, v := range m.Values() {
		wide.RawMatrix().Data[i] = float64(v)
	}
	return wide
}

func apply(m mat.Matrix, f func(i, j int, v float64) float64) *mat.Dense {
	var result mat.Dense
	result.Apply(f, m)
	return &result
}

func product(a, b mat.Matrix) *mat.Dense {
	var result mat.Dense
	result.Mul(a, b)
	return &result
}

// size lies on either side of a register's and a panel's edges.
func (b *bench) size() int {
	sizes := []int{1, 2, 3, 5, 15, 16, 17, 47, 48, 49, 63, 64, 65, 100, 128, 131}
	return sizes[b.IntN(len(sizes))]
}
