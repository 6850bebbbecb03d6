package graph

import (
	"fmt"
	"os"
	"slices"
	"unsafe"
)

// Checkpoint says where the weights lie. A graph names the file by its base name.
type Checkpoint struct {
	Path    string
	Extents map[string]Extent // of every weight that the network needs
}

// Extent is where a weight's bytes lie in the weights file.
type Extent struct{ Offset, Length int64 }

// read returns the values of each weight.
func (c Checkpoint) read(weights ...Weight) ([][]float32, error) {
	file, err := os.Open(c.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all := make([][]float32, len(weights))
	for i, weight := range weights {
		at := c.Extents[weight.Name]
		all[i] = make([]float32, at.Length/4)
		if err := readFloats(file, at.Offset, all[i]); err != nil {
			return nil, fmt.Errorf("read tensor %s: %w", weight.Name, err)
		}
	}
	return all, nil
}

// readRows returns the distinct rows of a table among ids, and each id's place among those.
func readRows(file *os.File, table Extent, width int, ids []int64) (rows []float32, places []int64, err error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	rows = make([]float32, len(distinct)*width)
	for i, id := range distinct {
		start := 4 * id * int64(width)
		if start < 0 || start >= table.Length {
			return nil, nil, fmt.Errorf("it has no row %d", id)
		}
		if err := readFloats(file, table.Offset+start, rows[i*width:][:width]); err != nil {
			return nil, nil, fmt.Errorf("%w; leave %s unchanged while it is in use", err, file.Name())
		}
	}
	for _, id := range ids {
		place, _ := slices.BinarySearch(distinct, id)
		places = append(places, int64(place))
	}
	return rows, places, nil
}

func readFloats(file *os.File, offset int64, values []float32) error {
	// The file is little-endian, as is every machine that ONNX Runtime is built for.
	_, err := file.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values)), offset)
	return err
}
