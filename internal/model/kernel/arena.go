package kernel

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Arena holds packed weights or activations outside Go's heap, where they would let as much garbage
// pile up again. The zero value is ready, and safe for concurrent use.
type Arena struct {
	mutex    sync.Mutex
	mappings [][]byte
}

// allocate returns zeros.
func allocate[T float32 | int32](a *Arena, count int) ([]T, error) {
	mapping, err := unix.Mmap(-1, 0, 4*count, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("get %d bytes of memory: %w", 4*count, err)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.mappings = append(a.mappings, mapping)
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), count), nil
}

// Close frees the memory. Nothing in the arena may be used again.
func (a *Arena) Close() {
	for _, mapping := range a.mappings {
		_ = unix.Munmap(mapping) // fails only on what is not a mapping
	}
	a.mappings = nil
}
