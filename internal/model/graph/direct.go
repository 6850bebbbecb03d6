package graph

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/calgrid/calgrid/internal/model/kernel"
)

// Direct computes what the graph of [Tape.Forward] does, with package kernel in place of
// ONNX Runtime. The two differ in rounding alone. It is safe for concurrent use.
type Direct struct {
	inputs           []string
	instructions     []instruction
	logits, features Value
	values           int // the tape's, and the rounded copies that int8 adds

	open  sync.RWMutex // read-held by each run
	file  *os.File     // for the embedding tables; nil once closed
	arena kernel.Arena
}

// instruction computes one matrix from others.
type instruction struct {
	result  Value
	layout  layout
	args    []Value
	inPlace bool    // the result may overwrite the first argument
	last    []Value // the arguments that nothing reads later
	compute func(p *pass, y kernel.Matrix, args []kernel.Matrix)
}

// pass is one batch on its way through the instructions.
type pass struct {
	*kernel.Queue
	inputs map[string]Input
	starts []int64 // each text's first row, and then the number of tokens
	err    error   // why an instruction could not be queued
}

// queues, with their scratch memory, are shared by all models, and freed when those idle.
var queues = sync.Pool{New: func() any { return new(kernel.Queue) }}

// Run takes the inputs of the graph of [Tape.Forward], and returns its outputs. When ctx ends
// it stops with ctx's error.
func (d *Direct) Run(ctx context.Context, inputs []Input) ([]Input, error) {
	if len(inputs) != len(d.inputs) {
		return nil, fmt.Errorf("got %d inputs, want %d %q", len(inputs), len(d.inputs), d.inputs)
	}
	d.open.RLock()
	defer d.open.RUnlock()
	if d.file == nil {
		return nil, errors.New("the model is closed")
	}
	p := &pass{Queue: queues.Get().(*kernel.Queue), inputs: map[string]Input{}}
	for i, name := range d.inputs {
		p.inputs[name] = inputs[i]
	}
	for _, row := range p.inputs[firstRows].Data.([]int32) {
		p.starts = append(p.starts, int64(row))
	}
	p.starts = append(p.starts, inputs[0].Shape[0])

	values := make([]kernel.Matrix, d.values)
	for _, in := range d.instructions {
		if p.enqueue(in, values); p.err != nil {
			return nil, p.err
		}
	}
	if err := p.Run(ctx); err != nil {
		return nil, err
	}
	logits, features := values[d.logits], values[d.features]
	wanted := int(p.inputs[FeatureRows].Data.([]int64)[0])
	outputs := []Input{output(logits), output(features.Slice(0, min(wanted, features.Rows())))}
	p.Release(logits)
	p.Release(features)
	queues.Put(p.Queue)
	return outputs, nil
}

func output(m kernel.Matrix) Input {
	return Input{Shape: dims(m.Rows(), m.Columns()), Data: m.Values()}
}

func (p *pass) enqueue(in instruction, values []kernel.Matrix) {
	args := make([]kernel.Matrix, len(in.args))
	for i, arg := range in.args {
		args[i] = values[arg]
	}
	overwrites := in.inPlace && slices.Contains(in.last, in.args[0])
	if overwrites {
		values[in.result] = args[0]
	} else {
		values[in.result] = p.Matrix(p.rows(in.layout), in.layout.width)
	}
	in.compute(p, values[in.result], args)
	for _, arg := range in.last {
		if !overwrites || arg != in.args[0] {
			p.Release(values[arg])
		}
	}
}

func (p *pass) texts() int { return len(p.starts) - 1 }

func (p *pass) rows(l layout) int {
	if l.first {
		return p.texts()
	}
	return int(p.starts[p.texts()])
}

// ofText returns one text's rows of a matrix.
func (p *pass) ofText(m kernel.Matrix, l layout, text int) kernel.Matrix {
	if l.first {
		return m.Slice(text, 1)
	}
	return m.Slice(int(p.starts[text]), int(p.starts[text+1]-p.starts[text]))
}

// mask returns a site's, which is none for the single 1 that turns dropout off.
func (p *pass) mask(site step) kernel.Mask {
	pool := p.inputs[poolInput].Data.([]float32)
	if len(pool) == 1 {
		return kernel.Mask{}
	}
	return kernel.Mask{Pool: pool, Picks: p.inputs[site.input].Data.([]int32)}
}

// Close waits for the runs in progress and frees the weights. Closing twice is harmless.
func (d *Direct) Close() {
	d.open.Lock()
	defer d.open.Unlock()
	if d.file != nil {
		d.arena.Close()
		_ = d.file.Close() // it was only read
		d.file = nil
	}
}
