package noise

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/bits"
)

// A stream is a SplitMix64 generator. It is written out here because results
// must outlive any change to math/rand.
type stream struct{ state uint64 }

// newStream returns the stream for one pass over a text or a list of tokens.
func newStream(kind Kind, seed int64, intensity float64, texts ...string) *stream {
	key := appendString([]byte("calgrid noise 1"), string(kind))
	key = binary.BigEndian.AppendUint64(key, uint64(seed))
	key = binary.BigEndian.AppendUint64(key, math.Float64bits(intensity))
	for _, text := range texts {
		key = appendString(key, text)
	}
	digest := sha256.Sum256(key)
	return &stream{binary.BigEndian.Uint64(digest[:])}
}

func appendString(key []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint64(key, uint64(len(s))), s...)
}

func (s *stream) next() uint64 {
	s.state += 0x9e3779b97f4a7c15
	x := s.state
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below returns a number in [0, n), uniform to within n / 2⁶⁴.
func (s *stream) below(n int) int {
	high, _ := bits.Mul64(s.next(), uint64(n))
	return int(high)
}

func choose[T any](s *stream, items []T) T {
	return items[s.below(len(items))]
}
