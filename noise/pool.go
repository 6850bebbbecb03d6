package noise

// A pool holds the positions that can still be edited, of words in a text or of
// characters in a word, in no useful order.
type pool []int

// newPool returns the positions below length that are allowed.
func newPool(length int, allowed func(position int) bool) pool {
	p := make(pool, 0, length)
	for position := range length {
		if allowed(position) {
			p = append(p, position)
		}
	}
	return p
}

func anyPosition(int) bool { return true }

// remove takes out the position at index i and returns it. Lower indices stay
// valid.
func (p *pool) remove(i int) int {
	last := len(*p) - 1
	position := (*p)[i]
	(*p)[i] = (*p)[last]
	*p = (*p)[:last]
	return position
}

// draw takes out a position at random.
func (p *pool) draw(s *stream) int {
	return p.remove(s.below(len(*p)))
}
