// What the AVX-512 kernels share. Only their functions are compiled for it, so the program
// still starts on any x86-64 processor.

#include <immintrin.h>

#include "kernel.h"

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define INLINE static inline __attribute__((always_inline)) KERNEL

#pragma GCC visibility push(hidden)
void pack(float *panels, matrix m);
void pack_transposed(float *panels, matrix m);
void multiply(matrix y, matrix x, const float *panels, const float *bias);
void round_rows(matrix rounded, matrix x, const float *factors, int zero, float least, bool one_sided);
void multiply_int8(matrix y, matrix rounded, const int32_t *panels, const int32_t *offsets, const float *scales, const float *bias);
void add(matrix y, matrix a, matrix b);
void activate(matrix y, matrix x, int function);
void drop(matrix y, matrix x, const float *pool, const int32_t *picks);
void normalize(matrix y, matrix x, const float *gain, const float *bias, float epsilon);
void softmax(matrix y, float factor);
#pragma GCC visibility pop

typedef __m512 vector;
enum { LANES = 16 };

INLINE long smaller(long a, long b) { return a < b ? a : b; }
INLINE float *row(matrix m, long i) { return m.data + i * m.stride; }
INLINE vector all(float x) { return _mm512_set1_ps(x); }
INLINE vector fused(vector a, vector b, vector c) { return _mm512_fmadd_ps(a, b, c); }

// first marks the lanes within a row of which count values are left.
INLINE __mmask16 first(long count) { return count >= LANES ? 0xffff : count > 0 ? (1u << count) - 1 : 0; }

// load and store touch no memory past count values. The other lanes load as 0.
INLINE vector load(const float *from, long count) {
	return __builtin_expect(count >= LANES, 1) ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps(first(count), from);
}

INLINE void store(float *to, long count, vector x) {
	if (__builtin_expect(count >= LANES, 1)) {
		_mm512_storeu_ps(to, x);
	} else {
		_mm512_mask_storeu_ps(to, first(count), x);
	}
}

// A product is computed in tiles, whose sums stay in 24 of the 32 registers.
enum { TILE_ROWS = 6, TILE_VECTORS = PANEL / LANES };

#define UNROLLED _Pragma("GCC unroll 16")
// On Intel's cores, counting a tile's steps one by one costs 1% in float32 and 8% in int8.
#define IN_FOURS _Pragma("GCC unroll 4")
#define EACH_SUM(rows) UNROLLED for (int i = 0; i < (rows); i++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++)

// WITH_ROWS calls an inlined tile with a constant number of rows, so that its loops unroll.
#define WITH_ROWS(tile, left, ...) \
	switch (left) { \
	case 1: tile(1, __VA_ARGS__); break; \
	case 2: tile(2, __VA_ARGS__); break; \
	case 3: tile(3, __VA_ARGS__); break; \
	case 4: tile(4, __VA_ARGS__); break; \
	case 5: tile(5, __VA_ARGS__); break; \
	default: tile(TILE_ROWS, __VA_ARGS__); \
	}

// A model's weights fit no cache, so the tiles of one panel share out the fetching of the next.
// fetch_step is how many bytes further each of a tile's steps should reach.
INLINE long fetch_step(long rows) {
	const long line = 64, tiles = (rows + TILE_ROWS - 1) / TILE_ROWS;
	return smaller(line, (PANEL * (long)sizeof(float) + tiles - 1) / tiles);
}

// fetch takes a number, since the address may lie past the weights.
INLINE void fetch(uintptr_t address) { _mm_prefetch((const char *)address, _MM_HINT_T1); }
