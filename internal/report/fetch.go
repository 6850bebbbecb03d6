package report

import (
	"context"
	"slices"

	"github.com/calgrid/calgrid/internal/client"
	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/internal/report/facts"
)

// Fetch asks a coordinator for all that [Write] needs of a sweep. warnings come before the outcome's own.
func Fetch(ctx context.Context, c *client.Client, status *client.SweepStatus, warnings []string) (*facts.Run, error) {
	sweep, err := c.Spec(ctx, status.ID)
	if err != nil {
		return nil, err
	}
	outcome, err := c.Outcome(ctx, status.ID)
	if err != nil {
		return nil, err
	}
	run := &facts.Run{
		ID: status.ID, Sweep: sweep, Outcome: outcome, Complete: status.Jobs.Done == status.Jobs.Total,
		Devices: status.Devices, Warnings: slices.Concat(warnings, outcome.Warnings), Jobs: map[string]facts.JobCounts{},
	}
	for _, kind := range []grid.Kind{grid.Infer, grid.Score} {
		counts := status.Kinds[kind]
		run.Jobs[string(kind)] = facts.JobCounts{Computed: counts.Computed, Reused: counts.Reused, Failed: counts.Failed}
	}
	for _, failure := range status.Failures {
		run.Failures = append(run.Failures, facts.Failure{Job: failure.Job, Error: failure.Error})
	}
	return run, nil
}
