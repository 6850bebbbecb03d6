package kernel

// #include "kernel.h"
import "C"

// Attention is multi-head attention within one text.
type Attention struct {
	Heads  int     // which share out the columns
	Factor float32 // of the scores; positive
	// Mask drops attention weights. Each head has MaskRows rows of it, the first of which serve.
	Mask     Mask
	MaskRows int
}

// Attend sets y, for each head, to (mask · softmax(factor · queries·keysᵀ))·values.
func (q *Queue) Attend(y, queries, keys, values Matrix, a Attention) {
	tokens, width := keys.rows, keys.columns/a.Heads
	require(a.Mask.Pool == nil || a.MaskRows >= y.rows, "the mask has too few rows")
	keyPanels, valuePanels := q.floats(packedSize(width, tokens)), q.floats(packedSize(tokens, width))
	scores := q.Matrix(C.QUERIES_AT_ONCE, tokens)
	c := alike(C.ATTEND, y, queries)
	c.keys, c.values = keys.toC(tokens, y.columns), values.toC(tokens, y.columns)
	c.heads, c.mask_rows, c.factor = C.long(a.Heads), C.long(a.MaskRows), C.float(a.Factor)
	c.pool, c.picks = a.Mask.toC(a.Heads*a.MaskRows, tokens)
	c.scores, c.key_panels, c.value_panels = scores.toC(scores.rows, tokens), (*C.float)(&keyPanels[0]), (*C.float)(&valuePanels[0])
	q.add(c)
	q.free = append(q.free, keyPanels, valuePanels, scores.data)
}
