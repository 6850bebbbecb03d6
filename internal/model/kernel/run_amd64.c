// Commands into calls of the kernels.

#include <string.h>

#include "vector.h"

KERNEL static void gather(matrix y, matrix x, const int64_t *rows) {
	for (long i = 0; i < y.rows; i++) memcpy(row(y, i), row(x, rows ? rows[i] : i), y.columns * sizeof(float));
}

INLINE matrix part(matrix m, long top, long rows, long left, long columns) {
	return (matrix){row(m, top) + left, rows, columns, m.stride};
}

KERNEL static void attend(const command *c) {
	const long tokens = c->keys.rows, width = c->keys.columns / c->heads, pieces = (tokens + PIECE - 1) / PIECE;
	for (long head = 0; head < c->heads; head++) {
		pack_transposed(c->key_panels, part(c->keys, 0, tokens, head * width, width));
		pack(c->value_panels, part(c->values, 0, tokens, head * width, width));
		for (long top = 0; top < c->y.rows; top += QUERIES_AT_ONCE) {
			const long rows = smaller(QUERIES_AT_ONCE, c->y.rows - top);
			const matrix weights = part(c->scores, 0, rows, 0, tokens);
			multiply(weights, part(c->x, top, rows, head * width, width), c->key_panels, NULL);
			softmax(weights, c->factor);
			if (c->pool) drop(weights, weights, c->pool, c->picks + (head * c->mask_rows + top) * pieces);
			multiply(part(c->y, top, rows, head * width, width), weights, c->value_panels, NULL);
		}
	}
}

void run(const command *commands, long count, const int32_t *stop) {
	for (const command *c = commands; c < commands + count && !__atomic_load_n(stop, __ATOMIC_RELAXED); c++) {
		switch (c->operation) {
		case PACK_TRANSPOSED: pack_transposed(c->panels, c->x); break;
		case MULTIPLY: multiply(c->y, c->x, c->panels, c->bias); break;
		case ROUND: round_rows(c->y, c->x, c->scales, c->zero, c->least, c->one_sided); break;
		case MULTIPLY_INT8: multiply_int8(c->y, c->x, c->panels, c->offsets, c->scales, c->bias); break;
		case GATHER: gather(c->y, c->x, c->rows); break;
		case ADD: add(c->y, c->x, c->addend); break;
		case ACTIVATE: activate(c->y, c->x, c->function); break;
		case DROP: drop(c->y, c->x, c->pool, c->picks); break;
		case NORMALIZE: normalize(c->y, c->x, c->scales, c->bias, c->epsilon); break;
		case ATTEND: attend(c); break;
		}
	}
}
