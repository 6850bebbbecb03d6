package graph

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Opset 20 is the first with Gelu.
const (
	opsetVersion = 20
	irVersion    = 9
	// runtimeDomain holds ONNX Runtime's own operators.
	runtimeDomain = "com.microsoft"
)

// TensorProto.DataType.
const (
	typeFloat   = 1
	typeUint8   = 2
	typeInt8    = 3
	typeInt32   = 6
	typeInt64   = 7
	typeFloat16 = 10
)

// Field numbers from onnx.proto, named for message and field.
const (
	modelIRVersion, modelProducer, modelGraph, modelOpset = 1, 2, 7, 8
	opsetDomain, opsetVersionField                        = 1, 2

	graphNode, graphName, graphInitializer, graphInput, graphOutput = 1, 2, 5, 11, 12

	nodeInput, nodeOutput, nodeOpType, nodeAttribute, nodeDomain = 1, 2, 4, 5, 7

	attrName, attrFloat, attrInt, attrString, attrInts, attrType = 1, 2, 3, 4, 8, 20

	tensorDims, tensorType, tensorFloats, tensorInt64s, tensorRaw = 1, 2, 4, 7, 9
	tensorName, tensorExternalData, tensorLocation                = 8, 13, 14
	entryKey, entryValue                                          = 1, 2

	valueName, valueType, typeTensor, typeElement, typeShape, shapeDim = 1, 2, 1, 1, 2, 1
)

// AttributeProto.AttributeType and TensorProto.DataLocation.
const (
	kindFloat, kindInt, kindString, kindInts = 1, 2, 3, 7
	locationExternal                         = 1
)

// message is an encoded protocol buffer. Its methods append a field.
type message []byte

func (m message) int(field protowire.Number, values ...int64) message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
	}
	return m
}

func (m message) float(field protowire.Number, v float32) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), math.Float32bits(v))
}

func (m message) string(field protowire.Number, values ...string) message {
	for _, v := range values {
		m = protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), v)
	}
	return m
}

func (m message) child(field protowire.Number, children ...message) message {
	for _, c := range children {
		m = protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), c)
	}
	return m
}

// header begins a field whose size bytes the caller appends.
func (m message) header(field protowire.Number, size int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.BytesType), uint64(size))
}

func attr(name string, kind int64) message {
	return message{}.string(attrName, name).int(attrType, kind)
}

func intAttr(name string, v int64) message     { return attr(name, kindInt).int(attrInt, v) }
func intsAttr(name string, v []int64) message  { return attr(name, kindInts).int(attrInts, v...) }
func floatAttr(name string, v float32) message { return attr(name, kindFloat).float(attrFloat, v) }
func stringAttr(name, v string) message        { return attr(name, kindString).string(attrString, v) }
