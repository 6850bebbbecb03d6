package ort

import (
	"context"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// probe runs a graph of one node, since a card that is full, busy or
// unsupported shows only then.
func (rt *Runtime) probe(ctx context.Context) error {
	session, err := rt.NewSession(unaryGraph("Neg", elementFloat32), "", []string{"x"}, []string{"y"})
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Run(ctx, []Tensor{{Shape: []int64{1}, Data: []float32{1}}})
	return err
}

// elementFloat32 is FLOAT in ONNX's TensorProto.DataType.
const elementFloat32 = 1

// unaryGraph encodes the model y = op(x) for a tensor of any shape. The field
// numbers are those of onnx.proto.
func unaryGraph(op string, element uint64) []byte {
	node := slices.Concat(textField(1, "x"), textField(2, "y"), textField(4, op))
	return modelOf(messageField(1, node), messageField(11, valueInfo("x", element)), messageField(12, valueInfo("y", element)))
}

// modelOf wraps the fields of a GraphProto in a ModelProto.
func modelOf(graphFields ...[]byte) []byte {
	const irVersion, opset = 8, 17
	graph := slices.Concat(textField(2, "probe"), slices.Concat(graphFields...))
	return slices.Concat(numberField(1, irVersion), messageField(7, graph), messageField(8, numberField(2, opset)))
}

func valueInfo(name string, element uint64) []byte {
	return slices.Concat(textField(1, name), messageField(2, messageField(1, numberField(1, element))))
}

func messageField(field protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), body)
}

func textField(field protowire.Number, text string) []byte {
	return messageField(field, []byte(text))
}

func numberField(field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}
