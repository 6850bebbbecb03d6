package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/calgrid/calgrid/internal/model/kernel"
	"github.com/calgrid/calgrid/internal/model/modeltest"
)

// TestMain runs every test on each engine that the processor has.
func TestMain(m *testing.M) {
	status := m.Run()
	if status == 0 && kernel.Available() && os.Getenv(kernelsVariable) != "off" {
		fmt.Printf("again with %s=off\n", kernelsVariable)
		if err := os.Setenv(kernelsVariable, "off"); err != nil {
			panic(err)
		}
		status = m.Run()
	}
	os.Exit(status)
}

func needKernels(t *testing.T) {
	if !UsesKernels(runtimeWithThreads(t, 1)) {
		t.Skip("needs a processor with AVX-512 and VNNI, and the kernels on")
	}
}

// widened returns a tiny BERT with random weights, of sizes that span several of the kernels' panels
// and blocks, and fill none.
func widened(t *testing.T, name string) string {
	const width, inner = 132, 790
	dir, random := modeltest.Dir(t, name), rand.New(rand.NewPCG(1, 2))
	setKey(t, filepath.Join(dir, configFile), "hidden_size", width)
	setKey(t, filepath.Join(dir, configFile), "intermediate_size", inner)
	var grown []byte
	editWeights(t, dir, 0, func(tensors map[string]*tensorEntry, data []byte) {
		for _, name := range slices.Sorted(maps.Keys(tensors)) {
			tensor, count, start := tensors[name], 1, len(data)+len(grown)
			for axis, size := range tensor.Shape {
				tensor.Shape[axis] = cmp.Or(map[int]int{16: width, 32: inner}[size], size)
				count *= tensor.Shape[axis]
			}
			for range count {
				value := 0.1 * random.NormFloat64()
				if strings.HasSuffix(name, "LayerNorm.weight") {
					value++
				}
				grown = binary.LittleEndian.AppendUint32(grown, math.Float32bits(float32(value)))
			}
			tensor.Offsets = [2]int{start, len(data) + len(grown)}
		}
	})
	path := filepath.Join(dir, weightsFile)
	writeFile(t, path, append(readFile(t, path), grown...))
	return dir
}

// The two engines get the same masks, so they agree under dropout too.
func TestKernelsAgreeWithONNXRuntime(t *testing.T) {
	needKernels(t)
	for _, name := range []string{"bert", "bert-tagger"} {
		// In int8 a last bit can move a value to the next level.
		for precision, tolerance := range map[string]float64{FP32: 1e-5, Int8: 0.03} {
			t.Run(name+" "+precision, func(t *testing.T) {
				dir := widened(t, name)
				ours := loadIn(t, precision, dir, 2)
				t.Setenv(kernelsVariable, "off")
				theirs, rows := loadIn(t, precision, dir, 2), rowsFor(ours, 30, 90)
				for _, opts := range []Options{{Features: true}, {Dropout: &Dropout{Rate: 0.2, Samples: 2, Seed: 1}}} {
					got, want := infer(t, ours, rows, opts), infer(t, theirs, rows, opts)
					// An error of 0 would mean that one engine ran twice.
					gap := relativeError(slices.Concat(got.Logits, got.Features), slices.Concat(want.Logits, want.Features))
					if !(gap > 0 && gap < tolerance) {
						t.Errorf("dropout %v: the relative error is %.2g, want between 0 and %g", opts.Dropout, gap, tolerance)
					}
				}
			})
		}
	}
}

func TestAClosedModelIsAnErrorAndNoCrash(t *testing.T) {
	m := load(t, modeltest.Dir(t, "bert"), 1)
	m.Close()
	_, err := m.Infer(t.Context(), randomRows(1, 5), Options{})
	checkError(t, err, "closed")
}

func TestWeightsCutShortUnderTheKernelsAreAnErrorAndNoCrash(t *testing.T) {
	needKernels(t)
	dir := modeltest.Dir(t, "bert")
	m := load(t, dir, 1)
	check(t, os.Truncate(filepath.Join(dir, weightsFile), 0))
	_, err := m.Infer(t.Context(), randomRows(1, 5), Options{})
	checkError(t, err, weightsFile, "unchanged while it is in use")
}
