package graph

import "slices"

// AttributeProto's field for a graph, and its AttributeType.
const attrGraph, kindGraph = 6, 5

// Gradient returns the graph that takes [Seed] in place of [Shift] and [FeatureRows], and
// gives the gradient of Σ seed·logits by the input of the sentence LSTM. It ignores the masks.
func (n BiLSTM) Gradient(from Checkpoint) Program {
	l := n.lower(Seed, from)
	m := n.sentenceLSTM()
	x := l.byToken(l.embed())
	states, _ := l.run(m, x, "")
	byFeatures := l.split(l.matMul(Seed, headWeight), 1, 2)
	var parts []string
	for index, h := range l.split(states, 1, 2) {
		h = l.node("Squeeze", []string{h, l.ints(1)})
		parts = append(parts, l.backpropagate(m.direction(index), index == 1, x, h, byFeatures[index]))
	}
	sum := l.transpose(l.node("Add", parts), 1, 0, 2)
	l.output(Output, l.reshape(sum, -1, int64(m.inputs)), 2)
	return Program{ONNX: l.model(), Inputs: l.inputs, Outputs: []string{Output}}
}

// backpropagate returns one direction's share of the gradient by x. x and the states h
// are [tokens, texts, width]. byFeatures is the gradient by this direction's half of the
// dense layer's input.
//
// An LSTM node gives neither its gates nor its cell states. The gates of all steps follow
// at once from x and h, and the cell states from the gates.
func (l *lstmLowering) backpropagate(d direction, reversed bool, x, h, byFeatures string) string {
	zeros := l.node("ConstantOfShape", []string{l.concat(0, l.texts, l.ints(int64(l.network.Hidden)))})
	gates := l.split(l.node("Add", []string{
		l.denseByToken(x, d.input, d.inputBias),
		l.denseByToken(l.previous(h, reversed), d.recurrent, d.recurrentBias),
	}), 2, 4)
	sigmoid := func(v string) string { return l.node("Sigmoid", []string{v}) }
	input, forget, candidate, output := sigmoid(gates[0]), sigmoid(gates[1]), l.activate(gates[2], Tanh), sigmoid(gates[3])

	cells := l.scan(reversed, []string{zeros}, []string{forget, l.mul(input, candidate)},
		func(body *lstmLowering, carried, at []string) ([]string, string) {
			cell := body.add(body.mul(at[0], carried[0]), at[1])
			return []string{cell}, cell
		})
	squashed := l.activate(cells, Tanh)

	// All that does not depend on the gradient being carried is computed outside the loop:
	// the slopes of the cell by three gates and of h by the fourth, and of h by the cell.
	rest := func(v string) string { return l.sub(l.float(1), v) }
	sigmoidSlope := func(y string) string { return l.mul(y, rest(y)) }
	tanhSlope := func(y string) string { return rest(l.mul(y, y)) }
	slopes := l.concat(2,
		l.mul(candidate, sigmoidSlope(input)),
		l.mul(l.previous(cells, reversed), sigmoidSlope(forget)),
		l.mul(input, tanhSlope(candidate)),
		l.mul(squashed, sigmoidSlope(output)))
	start, sequences := []string{byFeatures, zeros}, []string{slopes, l.mul(output, tanhSlope(squashed)), forget}
	if l.network.Tagger {
		start[0], sequences = zeros, append(sequences, l.byToken(byFeatures))
	}
	byGates := l.scan(!reversed, start, sequences, func(body *lstmLowering, carried, at []string) ([]string, string) {
		byState, slopes, stateByCell, forget := carried[0], at[0], at[1], at[2]
		if l.network.Tagger {
			byState = body.add(byState, at[3])
		}
		byCell := body.add(carried[1], body.mul(byState, stateByCell))
		byGates := body.mul(body.concat(1, byCell, byCell, byCell, byState), slopes)
		return []string{body.matMul(byGates, d.recurrent), body.mul(byCell, forget)}, byGates
	})
	return l.matMul(byGates, d.input)
}

// previous gives each token the value of the one read before it, and zeros to the first.
func (l *lstmLowering) previous(x string, reversed bool) string {
	step := int64(1)
	if reversed {
		step = -1
	}
	// Padding comes first, since cutting first would leave nothing of a one-word text.
	padded := l.node("Pad", []string{x, l.ints(1, 0, 0, 1, 0, 0)})
	tokens := l.node("Shape", []string{x}, intAttr("end", 1))
	from := l.ints(1 - step)
	return l.node("Slice", []string{padded, from, l.add(from, tokens)})
}

// denseByToken is dense for [tokens, texts, width].
func (l *lstmLowering) denseByToken(x, weight, bias string) string {
	y := l.dense(l.node("Flatten", []string{x}, intAttr("axis", 2)), weight, bias)
	return l.node("Reshape", []string{y, l.concat(0, l.node("Shape", []string{x}, intAttr("end", 2)), l.ints(-1))})
}

func (l *lstmLowering) split(x string, axis int64, parts int) []string {
	return l.nodeWithOutputs("Split", parts, []string{x}, intAttr("axis", axis), intAttr("num_outputs", int64(parts)))
}

// scanStep writes the body of a loop. From the matrices carried so far and those of the
// sequences at one token, it gives the matrices to carry on and that token's result.
type scanStep func(body *lstmLowering, carried, at []string) (next []string, result string)

// scan loops over the first axis of sequences, and stacks the results in the tokens' order.
func (l *lstmLowering) scan(reversed bool, start, sequences []string, step scanStep) string {
	body := &lstmLowering{}
	body.values = l.values // names are unique across nested graphs
	inputs := make([]string, len(start)+len(sequences))
	for i := range inputs {
		inputs[i] = body.newName("step")
		body.input(inputs[i], typeFloat, 2)
	}
	next, result := step(body, inputs[:len(start)], inputs[len(start):])
	for _, value := range append(next, result) {
		body.output(body.newName("next"), value, 2)
	}
	l.values = body.values

	order := []int64{0}
	if reversed {
		order[0] = 1
	}
	outputs := l.nodeWithOutputs("Scan", len(start)+1, slices.Concat(start, sequences),
		attr("body", kindGraph).child(attrGraph, body.graph.string(graphName, l.newName("body"))),
		intAttr("num_scan_inputs", int64(len(sequences))),
		intsAttr("scan_input_directions", slices.Repeat(order, len(sequences))),
		intsAttr("scan_output_directions", order))
	return outputs[len(start)]
}
