package onnxfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/calgrid/calgrid/internal/model/modeltest"
)

// nest wraps content in messages, outermost first.
func nest(content []byte, path ...protowire.Number) []byte {
	for _, number := range slices.Backward(path) {
		content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	return content
}

func varint(number protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), v)
}

func read(data []byte) (Signature, error) { return Read(bytes.NewReader(data), int64(len(data))) }

func export(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(modeltest.Dir(t, modeltest.Export), "model.onnx"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var (
	least    = nest([]byte("logits"), 7, 12, 1)
	external = slices.Concat(nest(slices.Concat(nest([]byte("location"), 1), nest([]byte("weights.bin"), 2)), 13), varint(14, 1))
)

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestReadsAnExportButNotItsWeights(t *testing.T) {
	data := append(nest(make([]byte, 8<<20), 7, 5, 9), export(t)...)
	source := &countingReader{ReaderAt: bytes.NewReader(data)}
	got, err := Read(source, int64(len(data)))
	want := Signature{Outputs: []Value{{Name: "logits", Element: Float32, Shape: []int64{0, 3}}}}
	for _, name := range []string{"input_ids", "attention_mask", "token_type_ids"} {
		want.Inputs = append(want.Inputs, Value{Name: name, Element: Int64, Shape: []int64{0, 0}})
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if source.bytes > 1<<20 {
		t.Errorf("read %d bytes of %d", source.bytes, len(data))
	}
}

func TestOnlyTheMainGraphGivesTheSignature(t *testing.T) {
	got, err := read(slices.Concat(least,
		nest([]byte("ids"), 7, 11, 1),
		nest([]byte("weight"), 7, 11, 1), nest([]byte("weight"), 7, 5, 8),
		nest([]byte("of a subgraph"), 7, 1, 5, 6, 11, 1), nest([]byte("of training"), 20, 1, 11, 1),
		nest(slices.Concat(nest([]byte("logits"), 2), nest([]byte("Softmax"), 4)), 7, 1)))
	want := Signature{Inputs: []Value{{Name: "ids"}}, Outputs: []Value{{Name: "logits", Probabilities: true}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestProbabilitiesAreSeenThroughACast(t *testing.T) {
	node := func(input, output, operator string) []byte {
		return nest(slices.Concat(nest([]byte(input), 1), nest([]byte(output), 2), nest([]byte(operator), 4)), 7, 1)
	}
	for last, want := range map[string]bool{"Cast": true, "Log": false} {
		got, err := read(slices.Concat(least, node("z", "p", "Softmax"), node("p", "logits", last)))
		if err != nil || got.Outputs[0].Probabilities != want {
			t.Errorf("after %s: got %+v, %v", last, got, err)
		}
	}
}

var tensorPlaces = map[string][]protowire.Number{
	"initializer":         {7, 5},
	"sparse values":       {7, 15, 1},
	"sparse indices":      {7, 15, 2},
	"attribute":           {7, 1, 5, 5},
	"attribute list":      {7, 1, 5, 10},
	"sparse attribute":    {7, 1, 5, 22, 1},
	"sparse list":         {7, 1, 5, 23, 1},
	"subgraph":            {7, 1, 5, 6, 5},
	"nested subgraphs":    {7, 1, 5, 11, 1, 5, 6, 1, 5, 5},
	"function":            {25, 7, 5, 5},
	"function's default":  {25, 11, 5},
	"training, at first":  {20, 1, 5},
	"training, each step": {20, 2, 5},
}

func TestRefusesExternalDataWhereverItIs(t *testing.T) {
	for name, path := range tensorPlaces {
		if _, err := read(slices.Concat(least, nest(varint(14, 0), path...))); err != nil {
			t.Errorf("%s, stored in the file: %v", name, err)
		}
		for _, tensor := range [][]byte{external, varint(14, 1), nest(nil, 13)} {
			if _, err := read(slices.Concat(least, nest(tensor, path...))); !errors.Is(err, errExternal) {
				t.Errorf("%s, %q: got %v", name, tensor, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	whole := export(t)
	deep := append([]protowire.Number{7}, slices.Repeat([]protowire.Number{1, 5, 6}, 40)...)
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "not a whole ONNX model"},
		{whole[:len(whole)/2], "not a whole ONNX model"},
		{[]byte("<!DOCTYPE html>"), "not a whole ONNX model"},
		{slices.Concat(least, varint(1<<29+7, 0)), "not a whole ONNX model"},
		{[]byte("version https://git-lfs"), "git lfs pull"},
		{slices.Concat(nest([]byte("..ORTM"), 2), least), "own format"},
		{slices.Concat(least, nest([]byte("EPContext"), 7, 1, 4)), "EPContext"},
		{slices.Concat(least, nest([]byte("StringNormalizer"), 25, 7, 4)), "StringNormalizer"},
		{slices.Concat(least, nest(nil, deep...)), "nested"},
		{bytes.Repeat(least, maxValues+1), "more than 65536"},
	} {
		if _, err := read(c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want an error with %q", c.data, err, c.want)
		}
	}
	if _, err := Read(bytes.NewReader(nil), maxBytes+1); err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("a file past the limit: got %v", err)
	}
}

// FuzzRead checks that what Read accepts is a protocol buffer, and hides no external data that follows it.
func FuzzRead(f *testing.F) {
	shape := slices.Concat(varint(1, 7), nest(varint(1, 3), 2, 1))
	f.Add(slices.Concat(least, nest(slices.Concat(nest([]byte("input_ids"), 1), nest(shape, 2, 1)), 7, 11)))
	f.Add(slices.Concat(least, nest([]byte("Softmax"), 7, 1, 4)))
	for _, path := range tensorPlaces {
		f.Add(slices.Concat(least, nest(varint(14, 0), path...)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := read(data); err != nil {
			return
		}
		for rest := data; len(rest) > 0; {
			_, _, used := protowire.ConsumeField(rest)
			if used < 0 {
				t.Fatalf("accepted a malformed message: %v", protowire.ParseError(used))
			}
			rest = rest[used:]
		}
		if _, err := read(slices.Concat(data, nest(external, 7, 5))); err == nil {
			t.Fatal("accepted external data")
		}
	})
}
