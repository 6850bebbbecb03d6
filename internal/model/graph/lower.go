package graph

import "fmt"

// Forward returns the graph of the matrices logits and features, whose last inputs are
// [Shift] and [FeatureRows]. Its weights are external data in the file of the given base
// name; extents must place every one of [Tape.Weights].
func (t *Tape) Forward(logits, features Value, file string, extents map[string]Extent) Program {
	l := t.lower(file, extents)
	l.input(Shift, typeFloat, 2)
	for _, s := range t.steps {
		l.names = append(l.names, l.step(s))
	}
	return l.forwardProgram(append(t.Inputs(), Shift), l.names[logits], l.names[features])
}

// lower begins a graph with the tape's inputs and weights.
func (t *Tape) lower(file string, extents map[string]Extent) *lowering {
	l := &lowering{tape: t}
	for _, name := range t.lookups {
		l.input(name, typeInt64, 2)
	}
	l.input(poolInput, typeFloat, 2)
	for _, site := range t.sites {
		l.input(site.input, typeInt32, site.layout.rank())
	}
	for _, w := range t.Weights() {
		l.external(w, file, extents[w.Name])
	}
	l.texts = l.node("Shape", []string{t.lookups[0]}, intAttr("end", 1))
	return l
}

// lowering writes a tape's steps as ONNX nodes.
type lowering struct {
	writer
	tape  *Tape
	names []string // of each Value lowered so far
	texts string   // a vector holding the number of texts in the batch
}

func (l *lowering) step(s step) string {
	var args []string
	for _, arg := range s.args {
		args = append(args, l.names[arg])
	}
	for _, w := range s.weights {
		args = append(args, w.Name)
	}
	width := int64(s.layout.width)
	switch s.op {
	case opEmbed:
		return l.reshape(l.node("Gather", []string{args[0], s.input}), -1, width)
	case opShift:
		return l.node("Add", []string{args[0], Shift})
	case opAdd:
		return l.node("Add", args)
	case opLinear:
		// Gemm reads PyTorch's [out, in] weights as they lie; MatMul would need a
		// transposed copy.
		return l.node("Gemm", args, intAttr("transB", 1))
	case opLayerNorm:
		return l.node("LayerNormalization", args, floatAttr("epsilon", s.scalar))
	case opActivate:
		return l.activate(args[0], s.activation)
	case opSplitHeads:
		return l.splitHeads(args[0], s.layout)
	case opMergeHeads:
		return l.mergeHeads(args[0], s.layout)
	case opScores:
		products := l.matMul(args[0], l.flip(args[1]))
		return l.node("Mul", []string{products, l.float(s.scalar)})
	case opSoftmax:
		return l.node("Softmax", args)
	case opMix:
		return l.node("MatMul", args)
	case opFirst:
		first := l.node("Gather", []string{l.byText(args[0], -1, width), l.ints(0)}, intAttr("axis", 1))
		return l.reshape(first, -1, width)
	case opPrependZero:
		return l.node("Pad", []string{args[0], l.ints(0, 1, 0, 0)})
	case opDropout:
		return l.dropout(args[0], s)
	}
	panic(fmt.Sprintf("graph: no rule for operation %d", s.op))
}

func (l *lowering) activate(x string, f Activation) string {
	args := []string{x}
	switch f {
	case GELU:
		return l.node("Gelu", args)
	case GELUTanh:
		return l.node("Gelu", args, stringAttr("approximate", "tanh"))
	case ReLU:
		return l.node("Relu", args)
	case SiLU:
		return l.node("Mul", []string{x, l.node("Sigmoid", args)})
	case Tanh:
		return l.node("Tanh", args)
	}
	panic(fmt.Sprintf("graph: no rule for activation %d", f))
}

// dropout multiplies x by the pool rows that the site's input picks, laid end to
// end along the last axis and cut to x's width.
func (l *lowering) dropout(x string, site step) string {
	rank := site.layout.rank()
	width := l.node("Shape", []string{x}, intAttr("start", -1))
	cut := func(v string) string {
		return l.node("Slice", []string{v, l.ints(0), width, l.ints(-1)})
	}
	// Cutting the picks removes none. It makes the mask depend on x, or else the
	// runtime builds every site's mask first and holds them all at once.
	chunks := l.node("Gather", []string{poolInput, cut(site.input)})
	joined := make([]int64, rank) // 0 keeps an axis as it is
	joined[rank-1] = -1
	return l.node("Mul", []string{x, cut(l.reshape(chunks, joined...))})
}

func (l *lowering) splitHeads(x string, to layout) string {
	return l.transpose(l.byText(x, -1, int64(to.heads), int64(to.width)), 0, 2, 1, 3)
}

func (l *lowering) mergeHeads(x string, to layout) string {
	return l.reshape(l.transpose(x, 0, 2, 1, 3), -1, int64(to.width))
}

func (l *lowering) matMul(x, y string) string { return l.node("MatMul", []string{x, y}) }

// flip transposes the matrix of each text and head.
func (l *lowering) flip(x string) string { return l.transpose(x, 0, 1, 3, 2) }

func (l *lowering) reshape(x string, shape ...int64) string {
	return l.node("Reshape", []string{x, l.ints(shape...)})
}

// byText reshapes x to [texts, rest...].
func (l *lowering) byText(x string, rest ...int64) string {
	shape := l.node("Concat", []string{l.texts, l.ints(rest...)}, intAttr("axis", 0))
	return l.node("Reshape", []string{x, shape})
}

func (l *lowering) transpose(x string, order ...int64) string {
	return l.node("Transpose", []string{x}, intsAttr("perm", order))
}
