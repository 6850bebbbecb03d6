// What Go hands to C. The methods of Queue check each command's shapes, and document it.

#include <stdbool.h>
#include <stdint.h>

typedef struct {
	float *data;
	long rows, columns, stride;
} matrix;

// The right side of a product is packed in panels of this many columns, one panel after another,
// each row by row. Zeros fill the last.
enum { PANEL = 64 };

// A mask is pieced together from rows of a pool, of this width.
enum { PIECE = 64 };

// Attention keeps the scores of so many queries in the cache, from one product to the next.
enum { QUERIES_AT_ONCE = 48 };

enum { GELU, GELU_TANH, RELU, SILU, TANH };

enum { PACK_TRANSPOSED, MULTIPLY, ROUND, MULTIPLY_INT8, GATHER, ADD, ACTIVATE, DROP, NORMALIZE, ATTEND };

// A command computes y from x, and from those of the other fields that its operation needs.
typedef struct {
	int operation;
	matrix y, x;

	matrix addend;
	const int64_t *rows; // to gather; if none, all
	int function;
	float epsilon;
	const float *scales, *bias; // for each column

	void *panels;
	const int32_t *offsets;

	// A rounded row is its bytes, four in each float's place, and then its scale.
	int zero;
	bool one_sided;
	float least;

	const float *pool;
	const int32_t *picks;

	matrix keys, values;
	long heads, mask_rows;
	float factor;
	matrix scores; // room to work in, as are the next
	float *key_panels, *value_panels;
} command;

// run does the commands in order. It gives up between two once *stop is set.
void run(const command *commands, long count, const int32_t *stop);
