package graph

// The inputs and outputs that graphs of every architecture share. All but FeatureRows
// are float32 matrices.
const (
	// Shift is added to the word embeddings: [tokens, width], or a single 0.
	Shift = "shift"
	// Seed is the gradient of some number by the logits, and has their shape.
	Seed = "seed"
	// Output is a graph's first output.
	Output = "output"
	// Features is a forward graph's second output: what its last linear layer reads.
	Features = "features"
	// FeatureRows, one int64, is the most rows of Features to give, and at least 1. With
	// it one session serves all calls, and those that want no features copy next to none.
	FeatureRows = "feature_rows"
)

// Input is a tensor to feed to a graph: Data is a []float32 or an []int32.
type Input struct {
	Shape []int64
	Data  any
}

// Program is a serialised ONNX model, with the names of its inputs and outputs in
// the order in which they are passed.
type Program struct {
	ONNX            []byte
	Inputs, Outputs []string
}

// forwardProgram ends a forward graph, whose inputs so far are given.
func (w *writer) forwardProgram(inputs []string, logits, features string) Program {
	w.input(FeatureRows, typeInt64, 1)
	w.output(Output, logits, 2)
	w.output(Features, w.node("Slice", []string{features, w.ints(0), FeatureRows, w.ints(0)}), 2)
	return Program{ONNX: w.model(), Inputs: append(inputs, FeatureRows), Outputs: []string{Output, Features}}
}
