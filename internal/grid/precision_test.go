package grid_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/calgrid/calgrid/internal/fault"
	"github.com/calgrid/calgrid/internal/grid"
	"github.com/calgrid/calgrid/internal/grid/gridtest"
	"github.com/calgrid/calgrid/internal/payload"
	"github.com/calgrid/calgrid/jobs"
)

// inInt8 makes the other changes to an int8 sweep.
func inInt8(changes ...func(*jobs.Sweep)) func(*jobs.Sweep) {
	return func(s *jobs.Sweep) {
		s.Precision, s.Algorithms = grid.Int8, grid.Algorithms(grid.Int8)
		for _, change := range changes {
			change(s)
		}
	}
}

func samplesOf(plan *grid.Plan) (samples []grid.Job) {
	for i := range plan.Len() {
		if job := plan.Job(i); job.Kind == grid.Infer && job.Spec.Infer.Sample != nil {
			samples = append(samples, job)
		}
	}
	return samples
}

// precisionsRead returns the precision of each infer job that job i depends on.
func precisionsRead(plan *grid.Plan, i int) []string {
	if plan.Kind(i) == grid.Infer {
		return []string{plan.Job(i).Precision}
	}
	var read []string
	for _, need := range plan.Needs(i) {
		read = append(read, precisionsRead(plan, need)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(read)))
}

func TestCalibrationReadsInt8AloneAndDetectionSharesFP32Jobs(t *testing.T) {
	plan, ofFP32 := expand(t, inInt8(everything)), resultsOf(expand(t, everything))
	cells, detections := 0, 0
	for i := range plan.Len() {
		job, read := plan.Job(i), fmt.Sprint(precisionsRead(plan, i))
		switch spec := job.Spec; {
		case spec.Cell != nil || spec.Fit != nil || spec.Calibrator != nil || spec.Shift != nil:
			if cells++; read != "[int8]" || ofFP32[job.Key] != nil {
				t.Errorf("%s reads %s, or has the key of an fp32 job", plan.Describe(i), read)
			}
		case spec.Search != nil || spec.Detect != nil || spec.Buckets != nil || spec.Distance != nil:
			if detections++; read != "[fp32]" || ofFP32[job.Key] == nil {
				t.Errorf("%s reads %s, or is no job of the fp32 sweep", plan.Describe(i), read)
			}
		case spec.Infer != nil:
			if (spec.Infer.Arithmetic > 0) != (job.Precision == grid.Int8) || job.Model != grid.FormID(grid.ModelID(spec.Infer.Files), job.Precision) {
				t.Errorf("%s is %+v with %+v", plan.Describe(i), job, spec.Infer)
			}
		}
	}
	if cells == 0 || detections == 0 {
		t.Errorf("checked %d jobs of calibration and %d of detection", cells, detections)
	}
}

func TestAnFP32SweepRecordsNoOtherArithmetic(t *testing.T) {
	if sweep, _ := gridtest.Sweep("s", 1); sweep.ID() != "4e3cddd1a99eb7ea" {
		t.Errorf("the id is %s", sweep.ID())
	}
	for name, change := range map[string]func(*jobs.Sweep){
		"another version of int8": inInt8(func(s *jobs.Sweep) { s.Algorithms[grid.Int8]++ }),
		"an unknown precision":    func(s *jobs.Sweep) { s.Precision = "int4" },
		"int8 for one model":      func(s *jobs.Sweep) { s.Tasks[0].Models[0].Precision = grid.Int8 },
	} {
		sweep, _ := gridtest.Sweep("s", 1)
		change(sweep)
		if _, err := grid.Expand(sweep); !fault.IsInput(err) {
			t.Errorf("%s: got %v, want bad input", name, err)
		}
	}
}

func TestAModelWithoutInt8KeepsItsFP32JobsAndIsNamed(t *testing.T) {
	plan := expand(t, inInt8(func(s *jobs.Sweep) { s.Tasks[0].Models[0].Precision = grid.FP32 }))
	results := resultsOf(expand(t, unchanged))
	outcome, err := plan.Aggregate(func(key grid.Key) []byte { return results[key] })
	if err != nil || plan.Len() != len(results) || outcome.Tables.Summary[0].ECE == nil || outcome.Tables.Precision != nil ||
		!slices.Equal(outcome.Warnings, []string{"task/model: this model has no int8 form, so it ran in fp32"}) {
		t.Errorf("%d jobs gave %+v, %v", plan.Len(), outcome, err)
	}
}

func TestTheSampleIsASmallShareOfTheSweep(t *testing.T) {
	for _, test := range []struct {
		rows, seeds int
		methods     []string
		want        int
	}{
		{5, 1, []string{grid.Base}, 5},
		{100, 1, []string{grid.Base}, 16},
		{1000, 5, []string{grid.Base}, 64}, // 7,000 passes, of which 2% are 70 for each set
		{1000, 6, []string{grid.Base}, 64}, // and the same jobs
		{1000, 1, []string{grid.MCD}, 128}, // 13,000
		{50_000, 5, []string{grid.MCD}, 256},
	} {
		plan := expand(t, inInt8(func(s *jobs.Sweep) {
			s.Tasks[0].Val.Rows, s.Tasks[0].Test.Rows, s.Methods, s.MCD.Samples = test.rows, test.rows, test.methods, 5
			s.Seeds = []int64{1, 2, 3, 4, 5, 6}[:test.seeds]
		}))
		samples := samplesOf(plan)
		if len(samples) != 2 || samples[0].Spec.Infer.Sample.Rows != test.want || samples[1].Spec.Infer.Sample.Rows != test.want {
			t.Errorf("%+v: the samples are %+v", test, samples)
		}
	}
}

func TestTheSampleSpansALargeSplitUnderItsHarshestNoise(t *testing.T) {
	samples := samplesOf(expand(t, inInt8(func(s *jobs.Sweep) {
		s.Noises, s.Intensities, s.Seeds, s.Cumulative = []string{"wordnet", "charswap"}, []float64{0.4, 0, 0.2}, []int64{7, 3}, true
		s.Tasks[0].Test.Shards = nil
		for i := range 100 {
			s.Tasks[0].Test.Shards = append(s.Tasks[0].Test.Shards, fmt.Sprint(i))
		}
	})))
	clean, noised := samples[0].Spec.Infer, samples[1].Spec.Infer
	if shards := noised.Sample.Shards; clean.Noise != nil || len(shards) != 15 || shards[14] != "98" || !slices.Contains(samples[1].Blobs, "98") {
		t.Errorf("the samples are %+v and %+v", clean, noised.Sample)
	}
	if noise := noised.Noise; noise.Kind != "charswap" || noise.Seed != 3 || !slices.Equal(noise.Intensities, []float64{0.2, 0.4}) {
		t.Errorf("the noise is %+v", noise)
	}
	if samples := samplesOf(expand(t, inInt8(func(s *jobs.Sweep) { s.Intensities = []float64{0} }))); len(samples) != 1 {
		t.Errorf("a sweep without noise has %d samples", len(samples))
	}
}

func TestHarmIsWarnedOfAndAMissingCheckKeepsItsRow(t *testing.T) {
	plan := expand(t, inInt8())
	results := resultsOf(plan)
	delete(results, plan.Key(plan.Len()-3))
	results[plan.Key(plan.Len()-1)], _ = payload.Encode(jobs.PrecisionScores{N: 64, ConfidenceChange: -0.03, ConfidenceChangeSE: 0.004})
	outcome, err := plan.Aggregate(func(key grid.Key) []byte { return results[key] })
	if err != nil {
		t.Fatal(err)
	}
	if rows := outcome.Tables.Precision; len(rows) != 2 || rows[0].Noise != jobs.Clean || rows[0].PrecisionScores != nil || rows[1].N != 64 {
		t.Errorf("the rows are %+v", rows)
	}
	if len(outcome.Warnings) != 1 || !strings.Contains(outcome.Warnings[0], "charswap 0.1, int8 moved mean confidence by -0.0300") {
		t.Errorf("the warnings are %q", outcome.Warnings)
	}
}

func TestEachChangeIsJudgedBeyondItsError(t *testing.T) {
	for _, test := range []struct {
		precision string
		scores    jobs.PrecisionScores
		want      string
	}{
		{grid.Int8, jobs.PrecisionScores{Accuracy: 0.7, AccuracyFP32: 0.8, AccuracyChangeSE: 0.03}, "moved accuracy by -10.0 points"},
		{grid.Int8, jobs.PrecisionScores{Accuracy: 0.7, AccuracyFP32: 0.8, AccuracyChangeSE: 0.04}, ""},
		{grid.FP16, jobs.PrecisionScores{ConfidenceChange: 0.004, ConfidenceChangeSE: 0.0005}, "moved mean confidence by +0.0040"},
		{grid.Int8, jobs.PrecisionScores{ConfidenceChange: 0.004, ConfidenceChangeSE: 0.0005}, ""},
		{grid.Int8, jobs.PrecisionScores{ProbabilityChange: 0.05, ProbabilityChangeSE: 0.01}, "moved probabilities by 0.050"},
		{grid.Int8, jobs.PrecisionScores{ProbabilityChange: 0.05, ProbabilityChangeSE: 0.02}, ""},
	} {
		got := grid.PrecisionHarm(jobs.PrecisionRow{Precision: test.precision, PrecisionScores: &test.scores})
		if got, _, _ = strings.Cut(got, " ("); !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
