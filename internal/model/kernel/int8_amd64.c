// Matrix products in 8-bit integers. A panel's element is the weights of four neighbouring inputs.

#include <string.h>

#include "vector.h"

INLINE vector scaled(const float *values, const float *factors, long j, long columns) {
	vector x = load(values + j, columns - j);
	if (factors) x *= load(factors + j, columns - j);
	return x;
}

KERNEL void round_rows(matrix rounded, matrix x, const float *factors, int zero, float least, bool one_sided) {
	for (long i = 0; i < x.rows; i++) {
		vector largest = all(0);
		for (long j = 0; j < x.columns; j += LANES) {
			const vector value = scaled(row(x, i), factors, j, x.columns);
			largest = _mm512_max_ps(largest, one_sided ? value : _mm512_abs_ps(value));
		}
		float scale = _mm512_reduce_max_ps(largest) * (1.0f / (255 - zero));
		if (scale < least) scale = least;
		row(rounded, i)[rounded.columns - 1] = scale;
		for (long j = 0; j < x.columns; j += LANES) {
			__m512i level = _mm512_cvtps_epi32(scaled(row(x, i), factors, j, x.columns) / all(scale));
			level = _mm512_max_epi32(_mm512_add_epi32(level, _mm512_set1_epi32(zero)), _mm512_setzero_si512());
			_mm512_mask_cvtusepi32_storeu_epi8((char *)row(rounded, i) + j, first(x.columns - j), level);
		}
	}
}

// As an intrinsic, GCC before 13 copies each sum to another register and back.
INLINE __m512i add_products(__m512i sum, __m512i levels, __m512i weights) {
	__asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(levels), "v"(weights));
	return sum;
}

INLINE void tile(const int rows, matrix y, matrix x, const int32_t *panel, const int32_t *offsets,
                 const float *scales, const float *bias, uintptr_t ahead, long step) {
	const long depth = x.columns - 1;
	__m512i sums[TILE_ROWS][TILE_VECTORS];
	EACH_SUM(rows) {
		sums[i][j] = _mm512_loadu_si512(offsets + j * LANES);
		fetch((uintptr_t)(row(y, i) + j * LANES));
	}
	IN_FOURS for (long k = 0; k < depth; k++) {
		fetch(ahead + k * step);
		EACH_SUM(rows) {
			int32_t levels;
			memcpy(&levels, row(x, i) + k, sizeof levels);
			sums[i][j] = add_products(sums[i][j], _mm512_set1_epi32(levels), _mm512_loadu_si512(panel + k * PANEL + j * LANES));
		}
	}
	EACH_SUM(rows) {
		const long left = y.columns - j * LANES;
		const vector product = _mm512_cvtepi32_ps(sums[i][j]) * load(scales + j * LANES, left);
		store(row(y, i) + j * LANES, left, fused(product, all(row(x, i)[depth]), load(bias + j * LANES, left)));
	}
}

KERNEL void multiply_int8(matrix y, matrix rounded, const int32_t *panels, const int32_t *offsets, const float *scales, const float *bias) {
	const long depth = rounded.columns - 1, step = fetch_step(y.rows);
	for (long j = 0; j < y.columns; j += PANEL) {
		const int32_t *panel = panels + j * depth;
		uintptr_t ahead = (uintptr_t)(panel + PANEL * depth);
		for (long i = 0; i < y.rows; i += TILE_ROWS, ahead += depth * step) {
			const matrix to = {row(y, i) + j, TILE_ROWS, y.columns - j, y.stride};
			const matrix from = {row(rounded, i), TILE_ROWS, rounded.columns, rounded.stride};
			WITH_ROWS(tile, y.rows - i, to, from, panel, offsets + j, scales + j, bias + j, ahead, step)
		}
	}
}
