package graph

import "slices"

// The inputs of a [BiLSTM] that come before its masks. All are int32.
const (
	wordsInput      = "words"            // [texts, tokens], rows of the word table
	spellingsInput  = "spellings"        // [characters, texts·tokens], rows of the character table
	charCountsInput = "spelling_lengths" // [texts·tokens]
)

// BiLSTM describes a network of word embeddings, one bidirectional LSTM and a dense
// layer, with dropout before and after the LSTM. It is not recorded on a [Tape],
// because it shares next to no operations with a transformer.
type BiLSTM struct {
	Words, WordWidth int // the shape of the word table
	Hidden, Classes  int
	// Tagger applies the dense layer to every state, not to the two last ones.
	Tagger bool
	// With CharHidden above 0, a second LSTM reads each word's characters, and its two
	// last states follow the word's embedding.
	Chars, CharWidth, CharHidden int
}

// lstm is a PyTorch LSTM module of one layer and two directions.
type lstm struct {
	module         string
	inputs, hidden int
}

// direction names the tensors of one direction of an lstm. Each holds the gates in the
// order input, forget, cell, output.
type direction struct{ input, recurrent, inputBias, recurrentBias string }

func (m lstm) direction(index int) direction {
	name := func(tensor string) string { return m.module + "." + tensor + [2]string{"_l0", "_l0_reverse"}[index] }
	return direction{name("weight_ih"), name("weight_hh"), name("bias_ih"), name("bias_hh")}
}

func (m lstm) weights() []Weight {
	var weights []Weight
	for index := range 2 {
		d, gates := m.direction(index), 4*m.hidden
		weights = append(weights, weight(d.input, gates, m.inputs), weight(d.recurrent, gates, m.hidden),
			weight(d.inputBias, gates), weight(d.recurrentBias, gates))
	}
	return weights
}

const (
	wordTable  = "embedding.weight"
	charTable  = "char_embedding.weight"
	headWeight = "classifier.weight"
	headBias   = "classifier.bias"
)

func (n BiLSTM) sentenceLSTM() lstm { return lstm{"lstm", n.WordWidth + 2*n.CharHidden, n.Hidden} }
func (n BiLSTM) charLSTM() lstm     { return lstm{"char_lstm", n.CharWidth, n.CharHidden} }

// Weights lists the tensors that the network reads.
func (n BiLSTM) Weights() []Weight {
	weights := []Weight{weight(wordTable, n.Words, n.WordWidth)}
	if n.CharHidden > 0 {
		weights = append(weights, weight(charTable, n.Chars, n.CharWidth))
		weights = append(weights, n.charLSTM().weights()...)
	}
	weights = append(weights, n.sentenceLSTM().weights()...)
	return append(weights, weight(headWeight, n.Classes, 2*n.Hidden), weight(headBias, n.Classes))
}

// sites returns a tape that holds nothing but the two dropout sites.
func (n BiLSTM) sites() *Tape {
	return &Tape{sites: []step{
		{input: siteInput(0), layout: layout{width: n.sentenceLSTM().inputs}},
		{input: siteInput(1), layout: layout{width: 2 * n.Hidden, first: !n.Tagger}},
	}}
}

// Feed returns the inputs that both graphs begin with, for texts of equal length with one
// key each (see [Tape.Feed]). words has the table row of every word, text after text.
// spellings has the character rows of every word, and is ignored if CharHidden is 0.
func (n BiLSTM) Feed(words []int32, spellings [][]int32, masks *Masks, keys []uint64) []Input {
	tokens := len(words) / len(keys)
	inputs := []Input{{Shape: []int64{int64(len(keys)), int64(tokens)}, Data: words}}
	if n.CharHidden > 0 {
		lengths, longest := make([]int32, len(words)), 0
		for word, spelling := range spellings {
			lengths[word], longest = int32(len(spelling)), max(longest, len(spelling))
		}
		padded := make([]int32, longest*len(words))
		for word, spelling := range spellings {
			for i, character := range spelling {
				padded[i*len(words)+word] = character
			}
		}
		inputs = append(inputs,
			Input{Shape: []int64{int64(longest), int64(len(words))}, Data: padded},
			Input{Shape: []int64{int64(len(words))}, Data: lengths})
	}
	return append(inputs, masks.feed(n.sites(), keys, slices.Repeat([]int{tokens}, len(keys)))...)
}

// Forward returns the graph of the logits and features. [Shift] is added to the whole
// input of the sentence LSTM. The last inputs are as for [Tape.Forward].
func (n BiLSTM) Forward(from Checkpoint) Program {
	l := n.lower(Shift, from)
	x := l.dropout(l.add(l.embed(), Shift), l.tape.sites[0])
	states, last := l.run(n.sentenceLSTM(), l.byToken(x), "")
	features := l.joinLast(last)
	if n.Tagger {
		features = l.reshape(l.transpose(states, 2, 0, 1, 3), -1, int64(2*n.Hidden))
	}
	features = l.dropout(features, l.tape.sites[1])
	return l.forwardProgram(l.inputs, l.dense(features, headWeight, headBias), features)
}

// lstmLowering writes a BiLSTM as ONNX nodes.
type lstmLowering struct {
	lowering
	network BiLSTM
	inputs  []string
	texts   string // a vector holding the number of texts in the batch
}

// lower begins a graph with its inputs, of which last is the last, and its weights.
func (n BiLSTM) lower(last string, from Checkpoint) *lstmLowering {
	l := &lstmLowering{lowering: lowering{tape: n.sites(), pool: poolInput}, network: n}
	input := func(name string, dataType int64, rank int) {
		l.input(name, dataType, rank)
		l.inputs = append(l.inputs, name)
	}
	input(wordsInput, typeInt32, 2)
	if n.CharHidden > 0 {
		input(spellingsInput, typeInt32, 2)
		input(charCountsInput, typeInt32, 1)
	}
	input(poolInput, typeFloat, 2)
	for _, site := range l.tape.sites {
		input(site.input, typeInt32, 2)
	}
	input(last, typeFloat, 2)
	for _, w := range n.Weights() {
		l.external(w, from)
	}
	l.texts = l.node("Shape", []string{wordsInput}, intAttr("end", 1))
	return l
}

// embed returns the input of the sentence LSTM: [texts·tokens, width].
func (l *lstmLowering) embed() string {
	x := l.reshape(l.node("Gather", []string{wordTable, wordsInput}), -1, int64(l.network.WordWidth))
	if l.network.CharHidden == 0 {
		return x
	}
	_, last := l.run(l.network.charLSTM(), l.node("Gather", []string{charTable, spellingsInput}), charCountsInput)
	return l.concat(1, x, l.joinLast(last))
}

// run applies m to x, of shape [steps, sequences, inputs]. An empty name for lengths
// means that nothing is padded. states is [steps, 2, sequences, hidden], and last is
// [2, sequences, hidden].
func (l *lstmLowering) run(m lstm, x, lengths string) (states, last string) {
	// ONNX orders the gates input, output, forget, cell. The runtime folds these nodes
	// into constants as it loads the graph.
	reorder := func(tensor string, shape ...int64) string {
		return l.reshape(l.node("Gather", []string{l.reshape(tensor, 4, -1), l.ints(0, 3, 1, 2)}), shape...)
	}
	gates := int64(4 * m.hidden)
	var input, recurrent, bias []string
	for index := range 2 {
		d := m.direction(index)
		input = append(input, reorder(d.input, 1, gates, -1))
		recurrent = append(recurrent, reorder(d.recurrent, 1, gates, -1))
		bias = append(bias, l.concat(1, reorder(d.inputBias, 1, gates), reorder(d.recurrentBias, 1, gates)))
	}
	outputs := l.nodeWithOutputs("LSTM", 2,
		[]string{x, l.concat(0, input...), l.concat(0, recurrent...), l.concat(0, bias...), lengths},
		stringAttr("direction", "bidirectional"), intAttr("hidden_size", int64(m.hidden)))
	return outputs[0], outputs[1]
}

// joinLast lays the two last states of each sequence side by side.
func (l *lstmLowering) joinLast(last string) string {
	return l.reshape(l.transpose(last, 1, 0, 2), 0, -1)
}

// byToken turns [texts·tokens, width] into [tokens, texts, width].
func (l *lstmLowering) byToken(x string) string {
	shape := l.concat(0, l.texts, l.ints(-1), l.node("Shape", []string{x}, intAttr("start", 1)))
	return l.transpose(l.node("Reshape", []string{x, shape}), 1, 0, 2)
}

func (l *lstmLowering) concat(axis int64, values ...string) string {
	return l.node("Concat", values, intAttr("axis", axis))
}

func (l *lstmLowering) nodeWithOutputs(opType string, count int, inputs []string, attrs ...message) []string {
	outputs := make([]string, count)
	for i := range outputs {
		outputs[i] = l.newName(opType)
	}
	node := message{}.string(nodeInput, inputs...).string(nodeOutput, outputs...).string(nodeOpType, opType)
	l.graph = l.graph.child(graphNode, node.child(nodeAttribute, attrs...))
	return outputs
}
