// Matrix products in float32.

#include "vector.h"

KERNEL void pack(float *panels, matrix m) {
	for (long start = 0; start < m.columns; start += PANEL) {
		for (long i = 0; i < m.rows; i++) {
			for (long j = start; j < start + PANEL; j += LANES, panels += LANES) {
				_mm512_storeu_ps(panels, load(row(m, i) + j, m.columns - j));
			}
		}
	}
}

// Four perfect shuffles of the rows move each bit of an element's row number to its column number.
INLINE void transpose(vector square[LANES]) {
	const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
	const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
	UNROLLED for (int round = 0; round < 4; round++) {
		vector before[LANES];
		UNROLLED for (int i = 0; i < LANES; i++) before[i] = square[i];
		UNROLLED for (int i = 0; i < LANES; i++) {
			square[i] = _mm512_permutex2var_ps(before[i / 2], i % 2 ? high : low, before[i / 2 + LANES / 2]);
		}
	}
}

KERNEL void pack_transposed(float *panels, matrix m) {
	for (long start = 0; start < m.rows; start += PANEL, panels += PANEL * m.columns) {
		for (long k = 0; k < m.columns; k += LANES) {
			for (long j = 0; j < PANEL; j += LANES) {
				vector square[LANES];
				UNROLLED for (int i = 0; i < LANES; i++) {
					square[i] = start + j + i < m.rows ? load(row(m, start + j + i) + k, m.columns - k) : all(0);
				}
				transpose(square);
				UNROLLED for (int i = 0; i < LANES; i++) {
					if (k + i < m.columns) _mm512_storeu_ps(panels + (k + i) * PANEL + j, square[i]);
				}
			}
		}
	}
}

// tile sets the first rows of y to x·panel + base. A base without data counts as 0.
INLINE void tile(const int rows, matrix y, matrix x, const float *panel, matrix base, uintptr_t ahead, long step) {
	vector sums[TILE_ROWS][TILE_VECTORS];
	EACH_SUM(rows) {
		sums[i][j] = all(0);
		fetch((uintptr_t)(row(y, i) + j * LANES));
	}
	IN_FOURS for (long k = 0; k < x.columns; k++) {
		fetch(ahead + k * step);
		EACH_SUM(rows) sums[i][j] = fused(all(row(x, i)[k]), _mm512_loadu_ps(panel + k * PANEL + j * LANES), sums[i][j]);
	}
	EACH_SUM(rows) {
		const long left = y.columns - j * LANES;
		if (base.data) sums[i][j] += load(row(base, i) + j * LANES, left);
		store(row(y, i) + j * LANES, left, sums[i][j]);
	}
}

// So many rows of a panel take 192 KB, and stay in the L2 cache beside the next.
enum { DEPTH = 768 };

KERNEL void multiply(matrix y, matrix x, const float *panels, const float *bias) {
	const long step = fetch_step(x.rows);
	for (long k = 0; k < x.columns; k += DEPTH) {
		for (long j = 0; j < y.columns; j += PANEL) {
			const long depth = smaller(DEPTH, x.columns - k);
			const float *panel = panels + j * x.columns + k * PANEL;
			uintptr_t ahead = (uintptr_t)panel + PANEL * x.columns * sizeof(float);
			if (j + PANEL >= y.columns && k + depth < x.columns) ahead = (uintptr_t)(panels + (k + depth) * PANEL);
			for (long i = 0; i < x.rows; i += TILE_ROWS, ahead += depth * step) {
				const matrix to = {row(y, i) + j, TILE_ROWS, y.columns - j, y.stride};
				const matrix from = {row(x, i) + k, TILE_ROWS, depth, x.stride};
				const matrix biases = {.data = bias ? (float *)bias + j : 0};
				WITH_ROWS(tile, x.rows - i, to, from, panel, k > 0 ? to : biases, ahead, step)
			}
		}
	}
}
