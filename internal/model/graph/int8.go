package graph

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/calgrid/calgrid/internal/model/quantize"
)

// quantized is the int8 form of a tape's large linear layers.
type quantized struct {
	inputs map[Value]*quantizedInput // by the value that the layers read
	layers map[string]quantize.Matrix
}

// quantizedInput is rounded once for all the layers that read it.
type quantizedInput struct {
	readers  []step
	rounding quantize.Rounding

	rounded, scales, zero string // names in the graph, once lowered
}

// quantize rounds the weights of the linear layers that run for every token. Those of the
// first position cost little and the head is narrow, and both are nearest to the logits.
func (t *Tape) quantize(features Value, from Checkpoint, threads int) (quantized, error) {
	q := quantized{inputs: map[Value]*quantizedInput{}, layers: map[string]quantize.Matrix{}}
	for _, s := range t.steps {
		if s.op == opLinear && !s.layout.first && s.args[0] != features {
			if q.inputs[s.args[0]] == nil {
				q.inputs[s.args[0]] = &quantizedInput{}
			}
			q.inputs[s.args[0]].readers = append(q.inputs[s.args[0]].readers, s)
		}
	}
	outliers, err := t.outliers(from)
	if err != nil {
		return q, err
	}
	matrices := make([][]quantize.Matrix, len(t.steps))
	var group errgroup.Group
	group.SetLimit(threads)
	for x, input := range q.inputs {
		width := t.layout(x).width
		marked := make([]bool, width)
		if t.source(x).op == opLayerNorm {
			marked = outliers[width]
		}
		group.Go(func() (err error) {
			matrices[x], err = input.quantizeReaders(from, marked, depths[t.steps[x].activation])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return q, err
	}
	for x, input := range q.inputs {
		for i, reader := range input.readers {
			q.layers[reader.weights[0].Name] = matrices[x][i]
		}
	}
	return q, nil
}

// outliers marks the outlier channels of normalised values, by their width.
func (t *Tape) outliers(from Checkpoint) (map[int][]bool, error) {
	norms := map[int][]quantize.Norm{}
	for _, s := range t.steps {
		if s.op != opLayerNorm {
			continue
		}
		values, err := from.read(s.weights...)
		if err != nil {
			return nil, err
		}
		norms[s.layout.width] = append(norms[s.layout.width], quantize.Norm{Gain: values[0], Bias: values[1]})
	}
	outliers := map[int][]bool{}
	for width, alike := range norms {
		outliers[width] = quantize.Outliers(alike)
	}
	return outliers, nil
}

// source returns the step that computed x, looking through dropout.
func (t *Tape) source(x Value) step {
	for t.steps[x].op == opDropout {
		x = t.steps[x].args[0]
	}
	return t.steps[x]
}

func (in *quantizedInput) quantizeReaders(from Checkpoint, outliers []bool, depth float32) ([]quantize.Matrix, error) {
	var weights []Weight
	for _, reader := range in.readers {
		weights = append(weights, reader.weights[0])
	}
	layers, err := from.read(weights...)
	if err != nil {
		return nil, err
	}
	gains := slices.Repeat([]float32{1}, len(outliers))
	in.rounding = quantize.NewRounding(nil, depth)
	if slices.Contains(outliers, true) {
		gains = quantize.Gains(layers, outliers)
		in.rounding = quantize.NewRounding(gains, depth)
	}
	matrices := make([]quantize.Matrix, len(layers))
	for i, layer := range layers {
		matrices[i] = quantize.Weights(layer, gains)
	}
	return matrices, nil
}

// linearInt8 multiplies in integers. Each token has a scale of its own, so its result does not
// depend on the batch, as it does with the one scale of ONNX Runtime's DynamicQuantizeMatMul.
func (l *lowering) linearInt8(s step) string {
	in, weights := l.int8.inputs[s.args[0]], s.weights[0]
	if in.rounded == "" {
		l.round(s.args[0], in)
	}
	matrix := l.int8.layers[weights.Name]
	product := l.runtimeNode("MatMulIntegerToFloat", []string{
		in.rounded, l.bytes(typeInt8, matrix.Values, weights.Shape[1], weights.Shape[0]),
		l.float(1), l.floats(matrix.Scales), in.zero,
	})
	return l.add(l.mul(product, in.scales), s.weights[1].Name)
}

// depths holds how far below 0 the one-sided activations reach, rounded up.
var depths = map[Activation]float32{GELU: 0.171, GELUTanh: 0.171, SiLU: 0.279, ReLU: 1e-20}

// round writes the nodes that turn each row of x into bytes and a scale.
func (l *lowering) round(v Value, in *quantizedInput) {
	x, how := l.names[v], in.rounding
	if how.Factors != nil {
		x = l.mul(x, l.floats(how.Factors))
	}
	sizes := x
	if !how.OneSided {
		sizes = l.node("Abs", []string{x})
	}
	largest := l.node("ReduceMax", []string{sizes, l.ints(1)})
	in.scales = l.node("Max", []string{l.mul(largest, l.float(1/float32(255-how.Zero))), l.float(how.Least)})
	in.zero = l.bytes(typeUint8, []byte{how.Zero})
	scales := l.reshape(in.scales, -1)
	zeros := l.node("Expand", []string{in.zero, l.node("Shape", []string{scales})})
	in.rounded = l.node("QuantizeLinear", []string{x, scales, zeros}, intAttr("axis", 0))
}
