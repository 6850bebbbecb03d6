package graph

import (
	"fmt"
	"math"
	"slices"
)

// Gradient returns the graph that takes [Seed] as its last input, and gives the
// gradient of Σ seed·result by the value marked with [Tape.Shift]. It ignores dropout.
func (t *Tape) Gradient(result Value, from Checkpoint) Program {
	r := reversal{lowering: &lowering{tape: t}, gradients: make([]string, len(t.steps))}
	r.begin(from)
	r.input(Seed, typeFloat, 2)
	for _, s := range t.steps {
		if s.op == opDropout {
			r.names = append(r.names, r.names[s.args[0]])
		} else {
			r.names = append(r.names, r.step(s))
		}
	}
	r.leaveUnpacked()
	r.gradients[result] = Seed
	shifted := Value(slices.IndexFunc(t.steps, func(s step) bool { return s.op == opShift }))
	for v := result; v > shifted; v-- {
		if r.gradients[v] != "" {
			r.reverse(v)
		}
	}
	r.output(Output, r.gradients[shifted], 2)
	return Program{ONNX: r.model(), Inputs: append(t.Inputs(), Seed), Outputs: []string{Output}}
}

// reversal writes the nodes that carry a gradient back along a tape.
type reversal struct {
	*lowering
	gradients []string // by each Value, summed over the uses reversed so far
}

// leaveUnpacked has ONNX Runtime read the large weights from the file as they lie. It
// would keep a packed copy for each direction, but packs no weight that is also declared
// an input. Weights of the first position stay packed: a batch of one text gives them a
// single row, which unpacked would take another kernel and round otherwise.
func (r *reversal) leaveUnpacked() {
	for _, s := range r.tape.steps {
		if s.op == opLinear && !s.layout.first {
			r.input(s.weights[0].Name, typeFloat, 2)
		}
	}
}

// reverse passes the gradient by v on to the values that v was computed from.
func (r *reversal) reverse(v Value) {
	for i, gradient := range r.rule(v) {
		arg := r.tape.steps[v].args[i]
		if sum := r.gradients[arg]; sum != "" {
			gradient = r.add(sum, gradient)
		}
		r.gradients[arg] = gradient
	}
}

// rule returns the gradient by each argument of the step that gave v.
func (r *reversal) rule(v Value) []string {
	s, g := r.tape.steps[v], r.gradients[v]
	arg := func(i int) string { return r.names[s.args[i]] }
	switch s.op {
	case opEmbed:
		return nil
	case opDropout:
		return []string{g}
	case opAdd:
		return []string{g, g}
	case opLinear:
		return []string{r.node("Gemm", []string{g, s.weights[0].Name})}
	case opLayerNorm:
		return []string{r.layerNorm(arg(0), r.mul(g, s.weights[0].Name), s)}
	case opActivate:
		return []string{r.mul(g, r.slope(arg(0), s.activation))}
	case opSplitHeads:
		return []string{r.mergeHeads(g, s.layout)}
	case opMergeHeads:
		g = r.splitHeads(g, r.tape.layout(s.args[0]))
		if !s.layout.first {
			g = r.mul(g, r.flip(realTokens)) // padding repeats a token, whose gradient must count once
		}
		return []string{g}
	case opScores:
		g = r.mul(g, r.float(s.scalar))
		return []string{r.matMul(g, arg(1)), r.matMul(r.flip(g), arg(0))}
	case opSoftmax:
		y := r.names[v]
		return []string{r.mul(y, r.sub(g, r.dot(g, y)))}
	case opMix:
		return []string{r.matMul(g, r.flip(arg(1))), r.matMul(r.flip(arg(0)), g)}
	case opPrependZero:
		return []string{r.node("Slice", []string{g, r.ints(1), r.ints(int64(s.layout.width)), r.ints(1)})}
	case opFirst:
		// Laid out as heads, each text's first row is followed by its others, which get zeros.
		heads := layout{first: true, heads: r.tape.heads, width: s.layout.width / r.tape.heads}
		others := r.sub(r.node("Shape", []string{realTokens}, intAttr("start", -1)), r.ints(1))
		padded := r.node("Pad", []string{r.splitHeads(g, heads), r.mul(others, r.ints(0, 0, 0, 0, 0, 0, 1, 0))})
		heads.first = false
		return []string{r.mergeHeads(padded, heads)}
	}
	panic(fmt.Sprintf("graph: no gradient rule for operation %d", s.op))
}

// layerNorm takes g, the gradient by the normalised x, back to x.
func (r *reversal) layerNorm(x, g string, s step) string {
	share := r.float(1 / float32(s.layout.width))
	centre := func(v string) string {
		return r.sub(v, r.dot(v, r.node("Expand", []string{share, r.node("Shape", []string{v})})))
	}
	x = centre(x)
	variance := r.add(r.mul(r.dot(x, x), share), r.float(s.scalar))
	along := r.div(r.mul(r.dot(g, x), share), variance)
	// Unlike Sqrt, Pow rounds every element alike, wherever it lies in the batch.
	return r.mul(r.sub(centre(g), r.mul(x, along)), r.node("Pow", []string{variance, r.float(-0.5)}))
}

// slope is the derivative of f at x.
func (r *reversal) slope(x string, f Activation) string {
	of := func(op, v string) string { return r.node(op, []string{v}) }
	times := func(v string, factor float32) string { return r.mul(v, r.float(factor)) }
	plus := func(v string, term float32) string { return r.add(v, r.float(term)) }
	switch f {
	case GELU: // Φ(x) + x·φ(x)
		cumulative := plus(times(of("Erf", times(x, 1/math.Sqrt2)), 0.5), 0.5)
		density := times(r.decay(times(r.mul(x, x), 0.5)), 1/(math.Sqrt2*math.SqrtPi))
		return r.add(cumulative, r.mul(x, density))
	case GELUTanh: // x·σ(u), with u = ax + bx³
		const a = 2 * math.Sqrt2 / math.SqrtPi
		const b = 0.044715 * a
		square := r.mul(x, x)
		u := r.mul(x, plus(times(square, b), a))
		return r.add(of("Sigmoid", u), r.mul(r.mul(x, plus(times(square, 3*b), a)), r.sigmoidSlope(u)))
	case ReLU:
		return of("Sign", of("Relu", x))
	case SiLU:
		return r.add(of("Sigmoid", x), r.mul(x, r.sigmoidSlope(x)))
	case Tanh:
		return times(r.sigmoidSlope(times(x, 2)), 4)
	}
	panic(fmt.Sprintf("graph: no gradient rule for activation %d", f))
}

// sigmoidSlope is e/(1+e)² with e = exp(−|x|). The usual σ(1−σ) loses every digit
// where a unit saturates, as a sure model's pooler does.
func (r *reversal) sigmoidSlope(x string) string {
	e := r.decay(r.node("Abs", []string{x}))
	sum := r.add(e, r.float(1))
	return r.div(e, r.mul(sum, sum))
}

// decay is exp(−x), held at 4e-18 or more: subnormal numbers are slow to multiply.
func (r *reversal) decay(x string) string {
	return r.node("Exp", []string{r.node("Neg", []string{r.node("Clip", []string{x, "", r.float(40)})})})
}

// dot sums x·y along the last axis, which it keeps. ReduceSum would add a row up in an
// order that depends on its address, and so on its place in the batch.
func (r *reversal) dot(x, y string) string {
	row, column := r.node("Unsqueeze", []string{x, r.ints(-2)}), r.node("Unsqueeze", []string{y, r.ints(-1)})
	return r.node("Squeeze", []string{r.matMul(row, column), r.ints(-1)})
}
