package model

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/calgrid/calgrid/internal/model/graph"
)

// Options adjusts a call to Infer.
type Options struct {
	// MaxLength is the number of tokens that longer rows are cut to; 0 means the
	// model's own limit. See [Info] for taggers.
	MaxLength int
	// Dropout, if set, asks for Monte Carlo dropout.
	Dropout *Dropout
	// Perturb, if set, asks for Output.Perturbed. It excludes Dropout.
	Perturb *Perturbation
	// Features asks for Output.Features. It excludes Dropout.
	Features bool
}

// Dropout is the method of Gal and Ghahramani, "Dropout as a Bayesian
// approximation": the mean of the probabilities of Samples passes, with Rate at
// every site that transformers drops at in train mode. Masks depend only on Seed,
// the row's tokens, the pass and the site.
type Dropout struct {
	Rate    float64
	Samples int
	Seed    int64
}

// Output is the result of Infer.
type Output struct {
	Classes int
	// Logits has Classes numbers for each row, in order; from a tagger, for each word
	// of each row. With Dropout they are the logarithms of the mean probabilities.
	Logits []float64
	// Perturbed has, for each of Options.Perturb's epsilons, logits laid out as Logits.
	Perturbed [][]float64
	// Features has FeatureWidth numbers for each row of Logits, if they were asked for:
	// what the last linear layer reads, from the unperturbed input.
	Features     []float64
	FeatureWidth int
	// Truncated counts the rows that were cut.
	Truncated int
}

func (o Options) check() error {
	if d := o.Dropout; d != nil {
		switch {
		case !(d.Rate >= 0 && d.Rate < 1):
			return fmt.Errorf("the dropout rate is %g; it must be at least 0 and below 1", d.Rate)
		case d.Samples < 1:
			return fmt.Errorf("the number of dropout samples is %d; it must be at least 1", d.Samples)
		case o.Perturb != nil:
			return errors.New("dropout and perturbation do not combine; ask for them in separate calls")
		case o.Features:
			return errors.New("dropout and features do not combine; ask for them in separate calls")
		}
	}
	if o.Perturb != nil {
		return o.Perturb.check()
	}
	return nil
}

// Infer classifies rows of one text or two, or with a tagger labels rows of words, on
// all of the runtime's threads. Rows with the same tokens are computed once.
func (m *Model) Infer(ctx context.Context, rows [][]string, opts Options) (*Output, error) {
	if err := cmp.Or(opts.check(), m.info.Refuses(opts)); err != nil {
		return nil, err
	}
	texts, truncated, err := m.encode(ctx, rows, cmp.Or(opts.MaxLength, m.info.MaxLength))
	if err != nil {
		return nil, err
	}
	if err := m.runPasses(ctx, texts, opts); err != nil {
		return nil, err
	}
	out := &Output{Classes: len(m.info.Labels), Truncated: truncated}
	out.Logits = inRowOrder(texts, len(rows), func(t *text) []float64 {
		if opts.Dropout != nil {
			return meanOfPasses(t.logits, out.Classes)
		}
		return t.logits[0]
	})
	if opts.Perturb != nil {
		for i := range opts.Perturb.Epsilons {
			out.Perturbed = append(out.Perturbed, inRowOrder(texts, len(rows), func(t *text) []float64 { return t.perturbed[i] }))
		}
	}
	if opts.Features && len(rows) > 0 {
		out.Features = inRowOrder(texts, len(rows), func(t *text) []float64 { return t.features })
		out.FeatureWidth = len(out.Features) / (len(out.Logits) / out.Classes)
	}
	return out, nil
}

// text is one distinct sequence of tokens.
type text struct {
	encoding
	rows      []int       // that have these tokens
	logits    [][]float64 // of each pass
	perturbed [][]float64 // logits for each epsilon
	features  []float64

	// A long sentence is the text of its first window. The later ones have no rows.
	windows []*text
	first   *text // in a later window
}

// whole returns the text that stands for all of t's row.
func (t *text) whole() *text { return cmp.Or(t.first, t) }

func (t *text) damaged(what string, value float64) error {
	return fmt.Errorf("row %d: the model gives a %s of %g; the weights in %s are damaged or training diverged, so use another checkpoint",
		t.whole().rows[0]+1, what, value, weightsFile)
}

func inRowOrder(texts []*text, rows int, valuesOf func(*text) []float64) []float64 {
	byRow := make([][]float64, rows)
	for _, t := range texts {
		if t.first != nil {
			continue
		}
		values := slices.Clip(valuesOf(t))
		for _, window := range t.windows {
			values = append(values, valuesOf(window)...)
		}
		for _, row := range t.rows {
			byRow[row] = values
		}
	}
	return slices.Concat(byRow...)
}

func (m *Model) encode(ctx context.Context, rows [][]string, maxLength int) (texts []*text, truncated int, err error) {
	if maxLength > m.info.MaxLength {
		return nil, 0, fmt.Errorf("max_length is %d, but the model takes at most %d tokens; lower it or leave it out", maxLength, m.info.MaxLength)
	}
	seen := map[string]*text{}
	var key []byte
	for i, row := range rows {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		encoded, err := m.encodeRow(row, maxLength)
		if err != nil {
			return nil, 0, fmt.Errorf("row %d: %w", i+1, err)
		}
		if encoded.truncated {
			truncated++
		}
		key = encoded.appendKey(key[:0])
		t := seen[string(key)]
		if t == nil {
			t = &text{encoding: encoded}
			seen[string(key)] = t
			texts = append(texts, t)
			for _, window := range encoded.later {
				t.windows = append(t.windows, &text{encoding: window, first: t})
			}
			texts = append(texts, t.windows...)
		}
		t.rows = append(t.rows, i)
	}
	return texts, truncated, nil
}

// appendKey appends bytes that only an equal encoding gives.
func (e encoding) appendKey(key []byte) []byte {
	key = binary.AppendUvarint(key, uint64(e.tokens))
	key = binary.AppendUvarint(key, uint64(len(e.symbols)))
	for _, symbol := range e.symbols {
		key = binary.AppendUvarint(key, symbol)
	}
	for _, window := range e.later {
		key = window.appendKey(key)
	}
	return key
}

// runPasses fills in the logits of every text.
func (m *Model) runPasses(ctx context.Context, texts []*text, opts Options) error {
	samples := 1
	var masks *graph.Masks
	if d := opts.Dropout; d != nil {
		samples, masks = d.Samples, graph.NewMasks(d.Rate, d.Seed)
	}
	var passes []pass
	for _, t := range texts {
		t.logits = make([][]float64, samples)
		var key uint64
		for _, symbol := range t.symbols {
			key = graph.Key(key, symbol)
		}
		for number := range samples {
			passes = append(passes, pass{text: t, number: number, maskKey: graph.Key(key, uint64(number))})
		}
	}

	group, running := errgroup.WithContext(ctx)
	group.SetLimit(m.runtime.Threads())
	for _, b := range planBatches(passes, m.runtime.Threads(), m.runtime.IsCUDA()) {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return m.runBatch(running, b, masks, opts) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// meanOfPasses applies logMeanSoftmax to each of a text's rows of logits.
func meanOfPasses(passes [][]float64, classes int) []float64 {
	var mean []float64
	rows := make([][]float64, len(passes))
	for start := 0; start < len(passes[0]); start += classes {
		for i, logits := range passes {
			rows[i] = logits[start : start+classes]
		}
		mean = append(mean, logMeanSoftmax(rows)...)
	}
	return mean
}

// logMeanSoftmax returns the logarithm of the mean of the passes' probabilities.
// It stays in log space, so a class that every pass rules out remains finite.
func logMeanSoftmax(passes [][]float64) []float64 {
	normalisers := make([]float64, len(passes))
	for i, logits := range passes {
		normalisers[i] = floats.LogSumExp(logits)
	}
	mean := make([]float64, len(passes[0]))
	logProbabilities := make([]float64, len(passes))
	for class := range mean {
		for i, logits := range passes {
			logProbabilities[i] = logits[class] - normalisers[i]
		}
		mean[class] = floats.LogSumExp(logProbabilities) - math.Log(float64(len(passes)))
	}
	return mean
}
