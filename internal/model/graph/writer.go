package graph

import (
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"strconv"
)

// writer accumulates an ONNX graph. Methods that add a value return its name.
type writer struct {
	graph message
	// bulk holds more of the graph's fields, in pieces that are copied only once, by model.
	bulk   []message
	values int
}

func (w *writer) newName(kind string) string {
	w.values++
	return kind + "_" + strconv.Itoa(w.values)
}

func (w *writer) node(opType string, inputs []string, attrs ...message) string {
	name := w.newName(opType)
	w.namedNode(name, opType, inputs, attrs...)
	return name
}

func (w *writer) namedNode(name, opType string, inputs []string, attrs ...message) {
	node := message{}.string(nodeInput, inputs...).string(nodeOutput, name).string(nodeOpType, opType)
	w.graph = w.graph.child(graphNode, node.child(nodeAttribute, attrs...))
}

func (w *writer) runtimeNode(opType string, inputs []string) string {
	name := w.newName(opType)
	node := message{}.string(nodeInput, inputs...).string(nodeOutput, name).string(nodeOpType, opType)
	w.graph = w.graph.child(graphNode, node.string(nodeDomain, runtimeDomain))
	return name
}

func (w *writer) add(x, y string) string    { return w.node("Add", []string{x, y}) }
func (w *writer) sub(x, y string) string    { return w.node("Sub", []string{x, y}) }
func (w *writer) mul(x, y string) string    { return w.node("Mul", []string{x, y}) }
func (w *writer) div(x, y string) string    { return w.node("Div", []string{x, y}) }
func (w *writer) matMul(x, y string) string { return w.node("MatMul", []string{x, y}) }

func (w *writer) reshape(x string, shape ...int64) string {
	return w.node("Reshape", []string{x, w.ints(shape...)})
}

func (w *writer) transpose(x string, order ...int64) string {
	return w.node("Transpose", []string{x}, intsAttr("perm", order))
}

func tensor(name string, dataType int64, shape ...int64) message {
	return message{}.string(tensorName, name).int(tensorType, dataType).int(tensorDims, shape...)
}

// ints adds a constant vector.
func (w *writer) ints(values ...int64) string {
	name := w.newName("ints")
	w.graph = w.graph.child(graphInitializer, tensor(name, typeInt64, int64(len(values))).int(tensorInt64s, values...))
	return name
}

// float adds a constant scalar.
func (w *writer) float(v float32) string {
	name := w.newName("float")
	w.graph = w.graph.child(graphInitializer, tensor(name, typeFloat).float(tensorFloats, v))
	return name
}

// floats adds a constant vector.
func (w *writer) floats(values []float32) string {
	data := make([]byte, 0, 4*len(values))
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(v))
	}
	return w.bytes(typeFloat, data, int64(len(values)))
}

// bytes adds a constant of any type and size. It keeps data.
func (w *writer) bytes(dataType int64, data []byte, shape ...int64) string {
	name := w.newName("constant")
	t := tensor(name, dataType, shape...).header(tensorRaw, len(data))
	w.bulk = append(w.bulk, message{}.header(graphInitializer, len(t)+len(data)), t, data)
	return name
}

func (w *writer) external(weight Weight, from Checkpoint) {
	at := from.Extents[weight.Name]
	entry := func(key, value string) message {
		return message{}.string(entryKey, key).string(entryValue, value)
	}
	t := tensor(weight.Name, typeFloat, weight.Shape...).int(tensorLocation, locationExternal)
	w.graph = w.graph.child(graphInitializer, t.child(tensorExternalData,
		entry("location", filepath.Base(from.Path)),
		entry("offset", strconv.FormatInt(at.Offset, 10)),
		entry("length", strconv.FormatInt(at.Length, 10))))
}

// valueInfo describes a tensor whose every axis may have any size.
func valueInfo(name string, dataType int64, rank int) message {
	shape := message{}.child(shapeDim, make([]message, rank)...)
	kind := message{}.int(typeElement, dataType).child(typeShape, shape)
	return message{}.string(valueName, name).child(valueType, message{}.child(typeTensor, kind))
}

func (w *writer) input(name string, dataType int64, rank int) {
	w.graph = w.graph.child(graphInput, valueInfo(name, dataType, rank))
}

func (w *writer) output(name, value string, rank int) {
	w.namedNode(name, "Identity", []string{value})
	w.graph = w.graph.child(graphOutput, valueInfo(name, typeFloat, rank))
}

func (w *writer) model() []byte {
	graph := append([]message{w.graph.string(graphName, "calgrid")}, w.bulk...)
	size := 0
	for _, piece := range graph {
		size += len(piece)
	}
	start := message{}.int(modelIRVersion, irVersion).string(modelProducer, "calgrid").
		child(modelOpset, message{}.int(opsetVersionField, opsetVersion), message{}.string(opsetDomain, runtimeDomain).int(opsetVersionField, 1))
	return slices.Concat(append([]message{start.header(modelGraph, size)}, graph...)...)
}
