package model

import (
	"fmt"

	"github.com/calgrid/calgrid/internal/model/graph"
	"github.com/calgrid/calgrid/internal/model/ort"
)

// The precisions, by the names that sweep files use.
const (
	FP32 = string(graph.FP32)
	Int8 = string(graph.Int8)
	FP16 = string(graph.FP16)
)

// Precisions lists those that are worth using on the runtime's device.
func Precisions(rt *ort.Runtime) []string {
	if rt.IsCUDA() {
		return []string{FP32, FP16}
	}
	return []string{FP32, Int8}
}

func (c *checkpoint) checkPrecision(precision string) error {
	switch {
	case precision != FP32 && precision != Int8 && precision != FP16:
		return fmt.Errorf("the precision %q is unknown to this build; upgrade calgrid", precision)
	case precision != FP32 && c.info.OnlyFP32:
		return fmt.Errorf("this model runs in %s only, not in %s; leave the precision out", FP32, precision)
	}
	return nil
}
