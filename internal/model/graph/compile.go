package graph

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/calgrid/calgrid/internal/model/kernel"
)

// Direct loads the network for package kernel, which must be available. The precision is FP32 or Int8.
func (t *Tape) Direct(logits, features Value, from Checkpoint, target Target) (*Direct, error) {
	c := &compiler{
		tape: t, rounded: map[Value]Value{},
		Direct: &Direct{inputs: append(t.Inputs(), Shift, FeatureRows), logits: logits, features: features, values: len(t.steps)},
	}
	var err error
	if target.Precision == Int8 {
		if c.int8, err = t.quantize(features, from, target.Threads); err != nil {
			return nil, err
		}
	}
	if c.file, err = os.Open(from.Path); err != nil {
		return nil, err
	}
	if c.mapped, err = mapFile(c.file, from.Extents); err != nil {
		c.Close()
		return nil, err
	}
	defer c.mapped.close()
	c.packing.SetLimit(target.Threads)
	for v, s := range t.steps {
		// The steps on heads are all done by the one that merges them.
		if s.layout.heads == 0 {
			in := c.compile(s)
			in.result, in.layout = Value(v), s.layout
			c.instructions = append(c.instructions, in)
		}
	}
	if err := c.packing.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	c.markLastUses()
	return c.Direct, nil
}

// compiler turns a tape's steps into instructions.
type compiler struct {
	*Direct
	tape    *Tape
	mapped  *mappedFile
	int8    quantized
	rounded map[Value]Value // the rounded copy of a value, once there is one
	packing errgroup.Group  // fills in the linear layers
}

var kernelActivations = map[Activation]kernel.Activation{
	GELU: kernel.GELU, GELUTanh: kernel.GELUTanh, ReLU: kernel.ReLU, SiLU: kernel.SiLU, Tanh: kernel.Tanh,
}

func (c *compiler) compile(s step) instruction {
	type matrix = kernel.Matrix
	fresh := func(compute func(p *pass, y matrix, x []matrix)) instruction {
		return instruction{args: s.args, compute: compute}
	}
	inPlace := func(compute func(p *pass, y matrix, x []matrix)) instruction {
		return instruction{args: s.args, compute: compute, inPlace: true}
	}
	switch s.op {
	case opEmbed:
		return c.embed(s)
	case opShift:
		return inPlace(func(p *pass, y matrix, x []matrix) {
			if shift := p.inputs[Shift].Data.([]float32); len(shift) == y.Rows()*s.layout.width {
				p.Add(y, x[0], kernel.View(shift, s.layout.width))
			} else {
				p.Copy(y, x[0])
			}
		})
	case opAdd:
		return inPlace(func(p *pass, y matrix, x []matrix) { p.Add(y, x[0], x[1]) })
	case opLinear:
		if input := c.int8.inputs[s.args[0]]; input != nil {
			return c.linearInt8(s, input)
		}
		return c.linear(s)
	case opLayerNorm:
		gain, bias := slices.Clone(c.mapped.values(s.weights[0])), slices.Clone(c.mapped.values(s.weights[1]))
		return inPlace(func(p *pass, y matrix, x []matrix) { p.LayerNorm(y, x[0], gain, bias, s.scalar) })
	case opActivate:
		return inPlace(func(p *pass, y matrix, x []matrix) { p.Activate(y, x[0], kernelActivations[s.activation]) })
	case opMergeHeads:
		return c.attention(s)
	case opFirst:
		return fresh(func(p *pass, y matrix, x []matrix) { p.Gather(y, x[0], p.starts[:p.texts()]) })
	case opPrependZero:
		return fresh(func(p *pass, y matrix, x []matrix) {
			p.Copy(y.SliceColumns(0, 1), kernel.View(make([]float32, y.Rows()), 1))
			p.Copy(y.SliceColumns(1, x[0].Columns()), x[0])
		})
	case opDropout:
		return inPlace(func(p *pass, y matrix, x []matrix) { p.Drop(y, x[0], p.mask(s)) })
	}
	panic(fmt.Sprintf("graph: no kernel for operation %d", s.op))
}

// embed reads a batch's rows from the file. A mapped table would soon be in memory whole, since
// Linux maps a file in pieces of up to 2 MB, and a file that is cut short would end the process.
func (c *compiler) embed(s step) instruction {
	file, table := c.file, c.mapped.extents[s.weights[0].Name]
	return instruction{compute: func(p *pass, y kernel.Matrix, _ []kernel.Matrix) {
		rows, places, err := readRows(file, table, s.layout.width, p.inputs[s.input].Data.([]int64))
		if err != nil {
			p.err = fmt.Errorf("read tensor %s: %w", s.weights[0].Name, err)
			return
		}
		p.Gather(y, kernel.View(rows, s.layout.width), places)
	}}
}

func (c *compiler) linear(s step) instruction {
	var layer *kernel.Linear
	c.packing.Go(func() (err error) {
		defer c.mapped.forget(s.weights[0])
		weights := kernel.View(c.mapped.values(s.weights[0]), c.tape.layout(s.args[0]).width)
		layer, err = kernel.NewLinear(&c.arena, weights, c.mapped.values(s.weights[1]))
		return err
	})
	return instruction{args: s.args, compute: func(p *pass, y kernel.Matrix, x []kernel.Matrix) { p.Linear(y, x[0], layer) }}
}

// linearInt8 first adds the instruction that rounds the input, if no other layer has.
func (c *compiler) linearInt8(s step, input *quantizedInput) instruction {
	x, how := s.args[0], input.rounding
	if _, done := c.rounded[x]; !done {
		shape := c.tape.layout(x)
		shape.width = kernel.RoundedColumns(shape.width)
		c.rounded[x] = Value(c.values)
		c.values++
		c.instructions = append(c.instructions, instruction{
			result: c.rounded[x], layout: shape, args: s.args,
			compute: func(p *pass, y kernel.Matrix, x []kernel.Matrix) { p.Round(y, x[0], how) },
		})
	}
	var layer *kernel.Int8Linear
	c.packing.Go(func() (err error) {
		layer, err = kernel.NewInt8Linear(&c.arena, c.int8.layers[s.weights[0].Name], c.mapped.values(s.weights[1]), how)
		return err
	})
	return instruction{args: []Value{c.rounded[x]}, compute: func(p *pass, y kernel.Matrix, x []kernel.Matrix) { p.Int8Linear(y, x[0], layer) }}
}

// attention does the steps from SplitHeads to MergeHeads, text by text and with no padding.
func (c *compiler) attention(merge step) instruction {
	argument := func(of step, i int, want op) step {
		s := c.tape.steps[of.args[i]]
		if s.op != want {
			panic(fmt.Sprintf("graph: no kernel for attention with operation %d in place of %d", s.op, want))
		}
		return s
	}
	mix := argument(merge, 0, opMix)
	site := argument(mix, 0, opDropout)
	scores := argument(argument(site, 0, opSoftmax), 0, opScores)
	queries, keys, values := argument(scores, 0, opSplitHeads), argument(scores, 1, opSplitHeads), argument(mix, 1, opSplitHeads)
	compute := func(p *pass, y kernel.Matrix, x []kernel.Matrix) {
		masks := p.mask(site)
		for text := range p.texts() {
			a := kernel.Attention{Heads: mix.layout.heads, Factor: scores.scalar, Mask: masks, MaskRows: int(p.inputs[site.input].Shape[2])}
			a.Mask.Picks = masks.Picks[text*len(masks.Picks)/p.texts():]
			p.Attend(p.ofText(y, merge.layout, text),
				p.ofText(x[0], queries.layout, text), p.ofText(x[1], keys.layout, text), p.ofText(x[2], values.layout, text), a)
		}
	}
	return instruction{args: slices.Concat(queries.args, keys.args, values.args), compute: compute}
}

func (d *Direct) markLastUses() {
	readLater := map[Value]bool{d.logits: true, d.features: true}
	for i, in := range slices.Backward(d.instructions) {
		for _, arg := range in.args {
			if !readLater[arg] {
				readLater[arg] = true
				d.instructions[i].last = append(d.instructions[i].last, arg)
			}
		}
	}
}
