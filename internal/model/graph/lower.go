package graph

import "fmt"

// Precision is the arithmetic of a forward graph. Its head, inputs and outputs are float32 in any.
type Precision string

// The precisions.
const (
	FP32 Precision = "fp32"
	Int8 Precision = "int8" // in the large linear layers; for CPUs only
	FP16 Precision = "fp16"
)

// Target says how a forward graph will run.
type Target struct {
	Precision Precision
	CUDA      bool
	Threads   int // to quantise with
}

// Forward returns the graph of the matrices logits and features, whose last inputs are
// [Shift] and [FeatureRows]. Only FP32 heeds Shift.
func (t *Tape) Forward(logits, features Value, from Checkpoint, target Target) (Program, error) {
	l := &lowering{tape: t, half: target.Precision == FP16, shifts: target.Precision == FP32, spacesRows: !target.CUDA}
	if target.Precision == Int8 {
		var err error
		if l.int8, err = t.quantize(features, from, target.Threads); err != nil {
			return Program{}, err
		}
	}
	l.begin(from)
	l.input(Shift, typeFloat, 2)
	for v, s := range t.steps {
		name := l.step(s)
		if l.half && Value(v) == features {
			name, l.half = l.node("Cast", []string{name}, intAttr("to", typeFloat)), false
		}
		l.names = append(l.names, name)
	}
	return l.forwardProgram(append(t.Inputs(), Shift), l.names[logits], l.names[features]), nil
}

// lowering writes a tape's steps as ONNX nodes.
type lowering struct {
	writer
	tape  *Tape
	names []string // of each Value lowered so far

	half       bool // the steps now being lowered are in float16
	shifts     bool // the input Shift is added
	spacesRows bool // see linear
	int8       quantized

	pool, paddingScores string
}

// begin declares the tape's inputs and weights.
func (l *lowering) begin(from Checkpoint) {
	for _, name := range l.tape.lookups {
		l.input(name, typeInt64, 1)
	}
	l.declarePacking()
	l.declareMasks()
	for _, w := range l.tape.Weights() {
		if _, replaced := l.int8.layers[w.Name]; !replaced {
			l.external(w, from)
		}
	}
}

func (l *lowering) step(s step) string {
	if s.op == opLinear && l.int8.inputs[s.args[0]] != nil {
		return l.linearInt8(s)
	}
	var args []string
	for _, arg := range s.args {
		args = append(args, l.names[arg])
	}
	for _, w := range s.weights {
		args = append(args, l.fromFloat32(w.Name))
	}
	switch s.op {
	case opEmbed:
		return l.node("Gather", []string{args[0], s.input})
	case opShift:
		if !l.shifts {
			return args[0]
		}
		return l.add(args[0], Shift)
	case opAdd:
		return l.node("Add", args)
	case opLinear:
		return l.linear(args[0], args[1], args[2], l.tape.layout(s.args[0]))
	case opLayerNorm:
		return l.node("LayerNormalization", args, floatAttr("epsilon", s.scalar))
	case opActivate:
		return l.activate(args[0], s.activation)
	case opSplitHeads:
		return l.splitHeads(args[0], s.layout)
	case opMergeHeads:
		return l.mergeHeads(args[0], l.tape.layout(s.args[0]))
	case opScores:
		products := l.matMul(args[0], l.flip(args[1]))
		return l.add(l.mul(products, l.fromFloat32(l.float(s.scalar))), l.paddingScores)
	case opSoftmax:
		return l.node("Softmax", args)
	case opMix:
		return l.node("MatMul", args)
	case opFirst:
		return l.node("Gather", []string{args[0], firstRows})
	case opPrependZero:
		return l.node("Pad", []string{args[0], l.ints(0, 1, 0, 0)})
	case opDropout:
		return l.dropout(args[0], s)
	}
	panic(fmt.Sprintf("graph: no rule for operation %d", s.op))
}

// fromFloat32 converts x to the type now in use. The runtime converts constants once, as it loads.
func (l *lowering) fromFloat32(x string) string {
	if !l.half {
		return x
	}
	return l.node("Cast", []string{x}, intAttr("to", typeFloat16))
}

// linear uses Gemm, which reads PyTorch's [out, in] weights as they lie.
func (l *lowering) linear(x, weights, bias string, in layout) string {
	// The CPU's kernel reads up to 12 rows of x at once. Rows a multiple of 4 KB apart, as BERT's
	// 3,072 floats are, fall in one set of the L1 cache, which holds 8 lines, and the
	// product loses a quarter of its speed. A cache line of zeros after each row avoids that.
	const floatsInPage, floatsInLine = 1024, 16
	if l.spacesRows && !in.first && in.width%floatsInPage == 0 {
		x = l.node("Pad", []string{x, l.ints(0, 0, 0, floatsInLine)})
		weights = l.node("Pad", []string{weights, l.ints(0, 0, 0, floatsInLine)})
	}
	return l.dense(x, weights, bias)
}

func (l *lowering) dense(x, weights, bias string) string {
	return l.node("Gemm", []string{x, weights, bias}, intAttr("transB", 1))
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
		return l.mul(x, l.node("Sigmoid", args))
	case Tanh:
		return l.node("Tanh", args)
	}
	panic(fmt.Sprintf("graph: no rule for activation %d", f))
}

// flip transposes the matrix of each text and head.
func (l *lowering) flip(x string) string { return l.transpose(x, 0, 1, 3, 2) }
