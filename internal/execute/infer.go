package execute

import (
	"context"

	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/internal/model"
	"github.com/calgrid/calgrid/internal/payload"
)

func (e *Executor) infer(ctx context.Context, spec *grid.InferSpec, in grid.Inputs) (payload.Arrays, error) {
	shard, err := decodeBlob[payload.Shard](ctx, in, spec.Shard)
	if err != nil {
		return nil, err
	}
	arrays := payload.Arrays{}
	arrays.SetCount(payload.UnchangedRows, len(shard.Rows))
	if spec.Noise != nil {
		if err := addNoise(ctx, spec, in, shard.Rows, arrays); err != nil {
			return nil, err
		}
	}
	options := model.Options{MaxLength: spec.MaxLength, Features: spec.Features}
	if d := spec.Dropout; d != nil {
		options.Dropout = &model.Dropout{Rate: d.Rate, Samples: d.Samples, Seed: d.Seed}
	}
	if p := spec.Perturb; p != nil {
		options.Perturb = &model.Perturbation{Epsilons: p.Epsilons, Temperature: p.Temperature}
	}

	classifier, err := e.models.use(ctx, spec.Files, spec.Precision, in)
	if err != nil {
		return nil, err
	}
	defer e.models.release()
	output, err := classifier.Infer(ctx, shard.Rows, options)
	if err != nil {
		return nil, err
	}
	arrays[payload.Logits] = output.Logits
	arrays.SetCount(payload.Classes, output.Classes)
	arrays.SetCount(payload.TruncatedRows, output.Truncated)
	for i, logits := range output.Perturbed {
		arrays[payload.PerturbedLogits(spec.Perturb.Epsilons[i])] = logits
	}
	if spec.Features {
		arrays[payload.Features] = output.Features
		arrays.SetCount(payload.FeatureWidth, output.FeatureWidth)
	}
	if spec.Tagging {
		for _, words := range shard.Rows {
			arrays[payload.Lengths] = append(arrays[payload.Lengths], float64(len(words)))
		}
	}
	return arrays, nil
}
