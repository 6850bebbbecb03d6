package graph

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mappedFile is a checkpoint in memory, so that its layers are packed without a copy in between.
type mappedFile struct {
	bytes   []byte
	extents map[string]Extent
}

func mapFile(file *os.File, extents map[string]Extent) (*mappedFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for name, at := range extents {
		if at.Offset+at.Length > info.Size() {
			return nil, fmt.Errorf("the file now ends before tensor %s does; leave it unchanged while it is in use", name)
		}
	}
	bytes, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("map the file into memory: %w", err)
	}
	return &mappedFile{bytes, extents}, nil
}

// values are valid until close. They need not be aligned, which x86-64 allows.
func (f *mappedFile) values(w Weight) []float32 {
	at := f.extents[w.Name]
	return unsafe.Slice((*float32)(unsafe.Pointer(&f.bytes[at.Offset])), at.Length/4)
}

// forget gives back the pages of a weight that has been copied. Reading them maps them again.
func (f *mappedFile) forget(w Weight) {
	at := f.extents[w.Name]
	start := at.Offset - at.Offset%int64(os.Getpagesize())
	_ = unix.Madvise(f.bytes[start:at.Offset+at.Length], unix.MADV_DONTNEED) // a refusal costs only memory
}

func (f *mappedFile) close() { _ = unix.Munmap(f.bytes) } // fails only on what is not a mapping
