package kernel

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Arena holds a model's packed weights outside Go's heap, where they would let as much garbage
// pile up again. The zero value is ready, and safe for concurrent use.
type Arena struct {
	mutex    sync.Mutex
	mappings [][]byte
}

// allocate returns zeros.
func allocate[T float32 | int32](a *Arena, count int) ([]T, error) {
	mapping, err := unix.Mmap(-1, 0, 4*count, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("make room for the weights: %w", err)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.mappings = append(a.mappings, mapping)
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), count), nil
}

// Close frees the weights. No layer in the arena may be used again.
func (a *Arena) Close() {
	for _, mapping := range a.mappings {
		_ = unix.Munmap(mapping) // fails only on what is not a mapping
	}
	a.mappings = nil
}
