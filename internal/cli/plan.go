package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/calgrid/calgrid/internal/client"
	"github.com/calgrid/calgrid/internal/estimate"
	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/internal/link"
	"github.com/calgrid/calgrid/internal/local"
	"github.com/calgrid/calgrid/internal/report"
	"github.com/calgrid/calgrid/internal/stage"
	"github.com/calgrid/calgrid/internal/table"
	"github.com/calgrid/calgrid/jobs"
)

type planFlags struct {
	device     deviceFlags
	target     targetFlags
	format     string
	noEstimate bool
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan SWEEP",
		Short: "Check a sweep file, and show how it was read, what would run, and for how long",
		Long: `Check a sweep file, and show how it was read, what would run, and for how long.

The time is for this machine, with --server too. It comes from running each shape of model for
a few seconds. Without ONNX Runtime or the device, plan says so and gives no time.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.device.add(cmd)
	f.target.add(cmd)
	addFormatFlag(cmd, &f.format)
	cmd.Flags().BoolVar(&f.noEstimate, "no-estimate", false, "run no model, and give no time")
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, path string) error {
	staged, err := stageFile(cmd.Context(), path)
	if err != nil {
		return err
	}
	plan, err := grid.Expand(staged.Sweep)
	if err != nil {
		return err
	}
	counts, err := countJobs(cmd, f.target, staged.Sweep, plan)
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	// People read the plan while the models are timed.
	if f.format != formatJSON {
		if err := writePlan(w, f.format, staged, plan, counts); err != nil {
			return err
		}
	}
	var cost *estimate.Estimate
	if pending := link.Pending(plan, counts); len(pending) > 0 && !f.noEstimate {
		if cost, err = estimateHere(cmd, f.device, staged, plan, pending); cmd.Context().Err() != nil {
			return cmd.Context().Err()
		} else if err != nil {
			warn("there is no estimate of the time: " + err.Error())
		}
	}
	switch {
	case f.format == formatJSON:
		return writeJSON(w, map[string]any{
			"id": staged.Sweep.ID(), "name": staged.Sweep.Name, "inputs": inputsTable(staged), "cells": plan.Cells(), "grid_points": plan.GridPoints(),
			"jobs": jobsTable(counts), "estimate": cost, "warnings": append([]string{}, staged.Warnings...),
		})
	case cost == nil:
		return nil
	case f.format == formatCSV:
		w = cmd.ErrOrStderr()
	}
	_, err = fmt.Fprintln(w, describeEstimate(cost, f.target.remote(cmd)))
	return err
}

func countJobs(cmd *cobra.Command, target targetFlags, sweep *jobs.Sweep, plan *grid.Plan) (counts map[grid.Kind]client.Counts, err error) {
	err = target.use(cmd, func(c *client.Client) (err error) {
		counts, err = c.Preview(cmd.Context(), sweep)
		return err
	})
	if errors.Is(err, local.ErrNoState) {
		return link.CountJobs(plan, func(grid.Key) bool { return false }), nil
	}
	return counts, err
}

func inputsTable(staged *stage.Staged) *table.Table {
	inputs := table.New("task,input,source,read_as")
	for _, r := range staged.Readings {
		inputs.Add(r.Task, r.Input, r.Source, r.ReadAs)
	}
	return inputs
}

func jobsTable(counts map[grid.Kind]client.Counts) *table.Table {
	work := table.New("kind,jobs,done,to_run")
	for _, kind := range []grid.Kind{grid.Infer, grid.Score} {
		work.Add(string(kind), counts[kind].Total, counts[kind].Done, counts[kind].Total-counts[kind].Done)
	}
	return work
}

func writePlan(w io.Writer, format string, staged *stage.Staged, plan *grid.Plan, counts map[grid.Kind]client.Counts) error {
	if format == formatCSV {
		return writeTables(w, format, inputsTable(staged), jobsTable(counts))
	}
	sweep := staged.Sweep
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
	return jobsTable(counts).WriteText(w)
}
