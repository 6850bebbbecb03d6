package model

import (
	"context"
	"fmt"
	"os"

	"github.com/calgrid/calgrid/internal/model/graph"
	"github.com/calgrid/calgrid/internal/model/kernel"
	"github.com/calgrid/calgrid/internal/model/ort"
)

// engine runs a forward graph, as an [ort.Session] does.
type engine interface {
	Run(ctx context.Context, inputs []ort.Tensor) ([]ort.Tensor, error)
	Close()
}

const kernelsVariable = "CALGRID_KERNELS"

// OpenRuntime is [ort.Open], after a check of the setting that turns the kernels off.
func OpenRuntime(ctx context.Context, options ort.Options) (*ort.Runtime, error) {
	if word := os.Getenv(kernelsVariable); word != "" && word != "auto" && word != "off" {
		return nil, fmt.Errorf("%s is %q; set it to auto or off", kernelsVariable, word)
	}
	return ort.Open(ctx, options)
}

// UsesKernels reports whether transformers' forward passes run on calgrid's own kernels, in
// the precisions that [Precisions] lists. All else runs on ONNX Runtime.
func UsesKernels(rt *ort.Runtime) bool {
	return !rt.IsCUDA() && kernel.Available() && os.Getenv(kernelsVariable) != "off"
}

func (m *Model) openForward() (engine, error) {
	target := graph.Target{Precision: graph.Precision(m.precision), CUDA: m.runtime.IsCUDA(), Threads: m.runtime.Threads()}
	if n, ok := m.network.(*transformer); ok && UsesKernels(m.runtime) && m.precision != FP16 {
		direct, err := n.tape.Direct(n.logits, n.features, m.stored, target)
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", m.stored.Path, err)
		}
		return directEngine{direct, m.runtime}, nil
	}
	program, err := m.network.forward(m.stored, target)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", m.stored.Path, err)
	}
	return m.open(program)
}

// directEngine shares the runtime's threads with its sessions.
type directEngine struct {
	*graph.Direct
	runtime *ort.Runtime
}

func (e directEngine) Run(ctx context.Context, inputs []ort.Tensor) ([]ort.Tensor, error) {
	release, err := e.runtime.TakeSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	fed := make([]graph.Input, len(inputs))
	for i, input := range inputs {
		fed[i] = graph.Input(input)
	}
	outputs, err := e.Direct.Run(ctx, fed)
	return tensors(outputs), err
}
