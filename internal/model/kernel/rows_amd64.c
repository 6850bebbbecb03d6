// What lies between the products. Each function keeps a NaN, so that damaged weights show in the
// logits: the minimum and maximum instructions return their second argument if either is one.

#include "vector.h"

#define LOG2_E 1.44269504f

// EACH_VECTOR visits y, with i the row, j the column, and left the columns from there on.
#define EACH_VECTOR(y) \
	for (long i = 0; i < (y).rows; i++) \
		for (long j = 0, left = (y).columns; left > 0; j += LANES, left -= LANES)

INLINE vector polynomial(vector x, const float *coefficients, const int count) {
	vector sum = all(coefficients[0]);
	UNROLLED for (int i = 1; i < count; i++) sum = fused(sum, x, all(coefficients[i]));
	return sum;
}

// power is 2ˣ for x up to 0, held above 2⁻⁶⁰ because subnormal numbers are slow to multiply.
// The polynomial is a minimax fit on [−½, ½], with a relative error of 2e-9.
INLINE vector power(vector x) {
	static const float fit[] = {1.535337464e-04f, 1.339887898e-03f, 9.618437352e-03f, 5.550332460e-02f, 2.402264791e-01f, 6.931472029e-01f, 1};
	x = _mm512_max_ps(all(-60), x);
	const vector whole = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
	return _mm512_scalef_ps(polynomial(x - whole, fit, sizeof fit / sizeof *fit), whole);
}

// gelu is x·Φ(x) = max(x, 0) − |x|·Φ(−|x|). The polynomial is a minimax fit to log₂ Φ(−|x|)
// on [0, 6.5], which leaves gelu an error of 2e-8. Further out the term is under 3e-10.
INLINE vector gelu(vector x) {
	static const float fit[] = {-2.334394517e-06f, 3.373173828e-05f, -1.612676388e-04f, -1.917601907e-04f,
	                            7.126930080e-03f,  -5.253365134e-02f, -4.591982714e-01f, -1.151106043e+00f, -1};
	const vector size = _mm512_min_ps(all(6.5f), _mm512_abs_ps(x));
	return _mm512_fnmadd_ps(size, power(polynomial(size, fit, sizeof fit / sizeof *fit)), _mm512_max_ps(all(0), x));
}

INLINE vector sigmoid(vector x) {
	const vector decay = power(_mm512_abs_ps(x) * all(-LOG2_E));
	return _mm512_mask_blend_ps(_mm512_cmplt_ps_mask(x, all(0)), all(1), decay) / (all(1) + decay);
}

INLINE vector activation(vector x, int function) {
	const float twice_root_of_2_over_pi = 1.59576912f;
	switch (function) {
	case GELU: return gelu(x);
	case GELU_TANH: return x * sigmoid(all(twice_root_of_2_over_pi) * x * fused(x * x, all(0.044715f), all(1)));
	case RELU: return _mm512_max_ps(all(0), x);
	case SILU: return x * sigmoid(x);
	default: return fused(all(2), sigmoid(x + x), all(-1));
	}
}

KERNEL void activate(matrix y, matrix x, int function) {
	EACH_VECTOR(y) store(row(y, i) + j, left, activation(load(row(x, i) + j, left), function));
}

KERNEL void add(matrix y, matrix a, matrix b) {
	EACH_VECTOR(y) store(row(y, i) + j, left, load(row(a, i) + j, left) + load(row(b, i) + j, left));
}

KERNEL void drop(matrix y, matrix x, const float *pool, const int32_t *picks) {
	// The picks jump about the pool, so the processor cannot tell what to fetch next.
	const long lead = 8, count = y.rows * ((y.columns + PIECE - 1) / PIECE);
	for (long i = 0, pick = 0; i < y.rows; i++) {
		for (long start = 0; start < y.columns; start += PIECE, pick++) {
			const float *mask = pool + (long)picks[pick] * PIECE, *later = pool + (long)picks[smaller(pick + lead, count - 1)] * PIECE;
			for (long j = 0, left = y.columns - start; j < PIECE && left > 0; j += LANES, left -= LANES) {
				fetch((uintptr_t)(later + j));
				store(row(y, i) + start + j, left, load(row(x, i) + start + j, left) * _mm512_loadu_ps(mask + j));
			}
		}
	}
}

KERNEL void normalize(matrix y, matrix x, const float *gain, const float *bias, float epsilon) {
	const long n = x.columns;
	for (long i = 0; i < x.rows; i++) {
		const float *from = row(x, i);
		vector sum = all(0), squares = all(0);
		for (long j = 0; j < n; j += LANES) sum += load(from + j, n - j);
		const vector mean = all(_mm512_reduce_add_ps(sum) / n);
		for (long j = 0; j < n; j += LANES) {
			const vector centred = _mm512_maskz_sub_ps(first(n - j), load(from + j, n - j), mean);
			squares = fused(centred, centred, squares);
		}
		const vector factor = all(1) / _mm512_sqrt_ps(all(_mm512_reduce_add_ps(squares) / n + epsilon));
		for (long j = 0; j < n; j += LANES) {
			store(row(y, i) + j, n - j, fused((load(from + j, n - j) - mean) * factor, load(gain + j, n - j), load(bias + j, n - j)));
		}
	}
}

KERNEL void softmax(matrix y, float factor) {
	const long n = y.columns;
	for (long i = 0; i < y.rows; i++) {
		float *scores = row(y, i);
		vector top = all(scores[0]), sum = all(0);
		for (long j = 0; j < n; j += LANES) top = _mm512_mask_max_ps(top, first(n - j), top, load(scores + j, n - j));
		top = all(_mm512_reduce_max_ps(top));
		for (long j = 0; j < n; j += LANES) {
			const vector weight = power((load(scores + j, n - j) - top) * all(factor * LOG2_E));
			sum = _mm512_mask_add_ps(sum, first(n - j), sum, weight);
			store(scores + j, n - j, weight);
		}
		const vector share = all(1 / _mm512_reduce_add_ps(sum));
		for (long j = 0; j < n; j += LANES) store(scores + j, n - j, load(scores + j, n - j) * share);
	}
}
