package model

import (
	"context"
	"fmt"

	"github.com/calgrid/calgrid/internal/model/graph"
	"github.com/calgrid/calgrid/internal/model/ort"
)

// runBatch fills in all that opts asks of a batch's passes.
func (m *Model) runBatch(ctx context.Context, b batch, masks *graph.Masks, opts Options) error {
	logits, features, err := m.forward(ctx, b, masks, matrix(1, []float32{0}), opts.Features)
	if err != nil {
		return err
	}
	for i, p := range b {
		p.text.logits[p.number] = logits[i]
		if opts.Features {
			p.text.features = features[i]
		}
	}
	if opts.Perturb == nil {
		return nil
	}
	return m.perturb(ctx, b, opts.Perturb)
}

// forward returns the logits of each of a batch's passes, and on request their features.
func (m *Model) forward(ctx context.Context, b batch, masks *graph.Masks, shift ort.Tensor, withFeatures bool) (logits, features [][]float64, err error) {
	if m.export != nil {
		logits, err = m.export.forward(ctx, m.session, b)
		return logits, nil, err
	}
	featureRows := int64(1)
	if withFeatures {
		featureRows = int64(len(b) * b.tokens())
	}
	inputs := append(m.network.feed(b, masks), shift, ort.Tensor{Shape: []int64{1}, Data: []int64{featureRows}})
	outputs, err := m.session.Run(ctx, inputs)
	if err != nil {
		return nil, nil, fmt.Errorf("run %d texts of %d tokens: %w", len(b), b.tokens(), err)
	}
	logits, err = b.byPass(outputs[0], "logit")
	if err == nil && withFeatures {
		features, err = b.byPass(outputs[1], "feature")
	}
	return logits, features, err
}

// byPass shares out a graph's output among the passes. what names its values in errors.
func (b batch) byPass(output ort.Tensor, what string) ([][]float64, error) {
	values := output.Data.([]float32)
	each := len(values) / len(b)
	shares := make([][]float64, len(b))
	for i, p := range b {
		share := make([]float64, each)
		for j, v := range values[i*each : (i+1)*each] {
			if !finite(float64(v)) {
				return nil, p.text.damaged(what, float64(v))
			}
			share[j] = float64(v)
		}
		shares[i] = p.text.keepScored(share)
	}
	return shares, nil
}
