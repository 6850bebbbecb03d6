package graph

import "slices"

// The inputs that lead between the rows of a matrix and the padded texts of attention.
const (
	// headRows, [texts, heads, padded], picks from a matrix cut into a row for each token and
	// head. Padding repeats the text's first token, so nothing of one text reaches another.
	headRows = "head_rows"
	// tokenRows, [tokens·heads], undoes headRows.
	tokenRows = "token_rows"
	// firstRows, [texts], is the row of each text's first token.
	firstRows = "first_rows"
	// realTokens, [texts, 1, 1, padded], is 1 for a token and 0 for padding.
	realTokens = "real_tokens"
)

var packingInputs = []string{headRows, tokenRows, firstRows, realTokens}

// Padded returns the length that attention pads a text to. Texts share a batch only if
// theirs is equal, so a text's arithmetic is the same in any company. The step is a
// vector register of floats, and divides the width of the masks' pool.
func Padded(tokens int) int {
	const step = 16
	if tokens == 1 {
		return 1
	}
	return (tokens + step - 1) / step * step
}

// Feed returns the inputs that follow the lookups in [Tape.Inputs], for texts of these
// lengths and one [Padded] length. Texts with equal keys get equal masks.
func (t *Tape) Feed(lengths []int, masks *Masks, keys []uint64) []Input {
	texts, heads, padded := len(lengths), t.heads, Padded(lengths[0])
	toHeads, toTokens := make([]int32, texts*heads*padded), make([]int32, sum(lengths)*heads)
	firsts, isReal := make([]int32, texts), make([]float32, texts*padded)
	first := 0
	for text, length := range lengths {
		firsts[text] = int32(first)
		for token := range length {
			isReal[text*padded+token] = 1
		}
		for head := range heads {
			start := (text*heads + head) * padded
			for token := range padded {
				row := first*heads + head
				if token < length {
					row += token * heads
					toTokens[row] = int32(start + token)
				}
				toHeads[start+token] = int32(row)
			}
		}
		first += length
	}
	return slices.Concat([]Input{
		{Shape: dims(texts, heads, padded), Data: toHeads},
		{Shape: dims(len(toTokens)), Data: toTokens},
		{Shape: dims(texts), Data: firsts},
		{Shape: dims(texts, 1, 1, padded), Data: isReal},
	}, masks.feed(t, keys, lengths))
}

func (l *lowering) declarePacking() {
	l.input(headRows, typeInt32, 3)
	l.input(tokenRows, typeInt32, 1)
	l.input(firstRows, typeInt32, 1)
	l.input(realTokens, typeFloat, 4)
	// This much under the first token's score, padding gets no attention. It fits a float16.
	const below = 30000
	l.paddingScores = l.fromFloat32(l.mul(l.sub(realTokens, l.float(1)), l.float(below)))
}

func (l *lowering) splitHeads(x string, to layout) string {
	if to.first {
		return l.reshape(x, -1, int64(to.heads), 1, int64(to.width))
	}
	return l.node("Gather", []string{l.reshape(x, -1, int64(to.width)), headRows})
}

func (l *lowering) mergeHeads(x string, from layout) string {
	if !from.first {
		x = l.node("Gather", []string{l.reshape(x, -1, int64(from.width)), tokenRows})
	}
	return l.reshape(x, -1, int64(from.heads*from.width))
}

func sum(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}

func dims(sizes ...int) []int64 {
	shape := make([]int64, len(sizes))
	for i, size := range sizes {
		shape[i] = int64(size)
	}
	return shape
}
