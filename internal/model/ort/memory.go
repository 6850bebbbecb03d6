package ort

import (
	"errors"
	"fmt"
	"strings"
)

// ErrOutOfMemory reports that ONNX Runtime could not allocate memory, on the
// host or on the device. The session still works, so a smaller call may succeed.
var ErrOutOfMemory = errors.New("out of memory")

// allocationFailures are parts of the messages that mean a failed allocation.
// The C API has no error code for one.
var allocationFailures = []string{
	"Failed to allocate memory",       // the arena could not grow
	"is smaller than requested bytes", // the arena is at its limit
	"bad_alloc",                       // the host, outside an arena
	"failure 2: out of memory",        // the CUDA runtime or driver, outside an arena
	"the resource allocation failed",  // cuBLAS
	"_ALLOC_FAILED",                   // cuBLAS in older releases, and cuDNN 8
	"_ALLOCATION_FAILED",              // cuDNN 9
}

// markOutOfMemory wraps [ErrOutOfMemory] around an error of the library that means it.
func markOutOfMemory(err error) error {
	for _, text := range allocationFailures {
		if strings.Contains(err.Error(), text) {
			return fmt.Errorf("%w: %w", ErrOutOfMemory, err)
		}
	}
	return err
}
