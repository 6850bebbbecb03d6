package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/calgrid/calgrid/internal/client"
	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/internal/local"
	"github.com/calgrid/calgrid/internal/report"
	"github.com/calgrid/calgrid/internal/stage"
	"github.com/calgrid/calgrid/internal/table"
	"github.com/calgrid/calgrid/jobs"
)

func planCommand() *cobra.Command {
	var device deviceFlags
	var target targetFlags
	var format string
	cmd := &cobra.Command{
		Use:   "plan SWEEP",
		Short: "Check a sweep file, and show how it was read and what would run",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			staged, err := stageFile(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if !target.remote(cmd) {
				runtime, err := device.open(cmd)
				if err != nil {
					return err
				}
				// Only a warning, since a sweep is often planned on one machine and run on another.
				if err := checkSweepPrecision(runtime, staged.Sweep); err != nil {
					warn(err.Error())
				}
			}
			plan, err := grid.Expand(staged.Sweep)
			if err != nil {
				return err
			}
			counts, err := countJobs(cmd, target, staged.Sweep, plan)
			if err != nil {
				return err
			}
			return writePlan(cmd.OutOrStdout(), format, staged, plan, counts)
		},
	}
	device.add(cmd)
	target.add(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}

func countJobs(cmd *cobra.Command, target targetFlags, sweep *jobs.Sweep, plan *grid.Plan) (counts map[grid.Kind]client.Counts, err error) {
	err = target.use(cmd, func(c *client.Client) (err error) {
		counts, err = c.Preview(cmd.Context(), sweep)
		return err
	})
	if !errors.Is(err, local.ErrNoState) {
		return counts, err
	}
	counts = map[grid.Kind]client.Counts{}
	for i := range plan.Len() {
		counts[plan.Kind(i)] = client.Counts{Total: counts[plan.Kind(i)].Total + 1}
	}
	return counts, nil
}

func writePlan(w io.Writer, format string, staged *stage.Staged, plan *grid.Plan, counts map[grid.Kind]client.Counts) error {
	inputs := table.New("task,input,source,read_as")
	for _, r := range staged.Readings {
		inputs.Add(r.Task, r.Input, r.Source, r.ReadAs)
	}
	work := table.New("kind,jobs,done,to_run")
	for _, kind := range []grid.Kind{grid.Infer, grid.Score} {
		work.Add(string(kind), counts[kind].Total, counts[kind].Done, counts[kind].Total-counts[kind].Done)
	}
	sweep := staged.Sweep
	switch format {
	case formatJSON:
		return writeJSON(w, map[string]any{"id": sweep.ID(), "name": sweep.Name, "inputs": inputs, "cells": plan.Cells(), "grid_points": plan.GridPoints(), "jobs": work,
			"warnings": append([]string{}, staged.Warnings...)})
	case formatCSV:
		return writeTables(w, format, inputs, work)
	}
	text := fmt.Sprintf("Sweep %s (%s)\n", sweep.Name, sweep.ID())
	for i, r := range staged.Readings {
		if i == 0 || r.Task != staged.Readings[i-1].Task {
			text += "\n" + r.Task + "\n"
		}
		text += fmt.Sprintf("  %s: %s\n      %s\n", r.Input, r.Source, r.ReadAs)
	}
	if plan.Cells() > 0 {
		text += fmt.Sprintf("\n%s: %s on clean text and on %s, for each model\n", report.Count(plan.Cells()-plan.OODCells(), "cell", "cells"),
			report.Count(len(sweep.Methods), "method", "methods"), report.DescribeGrid(sweep))
	}
	if plan.OODCells() > 0 {
		text += fmt.Sprintf("%s on labelled OOD sets, for the methods that need no pairs\n", report.Count(plan.OODCells(), "more cell", "more cells"))
	}
	if plan.GridPoints() > 0 {
		text += fmt.Sprintf("\n%s: %s × %s, for each model, OOD set and aggregate\n", report.Count(plan.GridPoints(), "ODIN grid point", "ODIN grid points"),
			report.Count(len(sweep.ODIN.Epsilons), "epsilon", "epsilons"), report.Count(len(sweep.ODIN.Temperatures), "temperature", "temperatures"))
	}
	if _, err := io.WriteString(w, table.Printable(text)); err != nil {
		return err
	}
	return work.WriteText(w)
}
