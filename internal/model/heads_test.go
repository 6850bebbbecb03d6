package model

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/calgrid/calgrid/internal/model/modeltest"
)

// headValues is what reference/model_heads.py writes.
type headValues struct {
	Rows [][]string
	Runs []struct {
		MaxLength int        `json:"max_length"`
		IDs       [][]uint32 // of each window of each row
		Logits    []float64
	}
	Dropout struct {
		Row           []string
		Sites         int
		StripedLogits []float64 `json:"striped_logits"`
	}
	Gradients []gradientCase
}

func readHeadValues(t *testing.T, path string) (want headValues) {
	t.Helper()
	check(t, json.Unmarshal(readFile(t, path), &want))
	if len(want.Runs) == 0 {
		t.Fatalf("%s has no runs", path)
	}
	return want
}

func eachHead(t *testing.T, test func(t *testing.T, dir string, want headValues)) {
	for _, name := range modeltest.Heads {
		t.Run(name, func(t *testing.T) {
			test(t, modeltest.Dir(t, name), readHeadValues(t, "testdata/"+name+".json"))
		})
	}
}

func checkIDsAndLogits(t *testing.T, m *Model, want headValues) {
	t.Helper()
	for _, run := range want.Runs {
		var ids [][]uint32
		for _, row := range want.Rows {
			encoded, err := m.network.encode(row, run.MaxLength)
			check(t, err)
			for _, window := range append([]encoding{encoded}, encoded.later...) {
				var lower []uint32
				for _, symbol := range window.symbols[:window.tokens] {
					lower = append(lower, uint32(symbol))
				}
				ids = append(ids, lower)
			}
		}
		if !slices.EqualFunc(ids, run.IDs, slices.Equal) {
			t.Fatalf("max_length %d: got ids\n%v, want\n%v", run.MaxLength, ids, run.IDs)
		}
		largest := checkClose(t, infer(t, m, want.Rows, Options{MaxLength: run.MaxLength}).Logits, run.Logits, logitTolerance)
		t.Logf("%d rows in %d windows at max_length %d: largest difference %.2g", len(want.Rows), len(ids), run.MaxLength, largest)
	}
}

func TestHeadsMatchTransformers(t *testing.T) {
	eachHead(t, func(t *testing.T, dir string, want headValues) {
		m := load(t, dir, 2)
		checkIDsAndLogits(t, m, want)
		checkSites(t, m, want.Dropout.Row, want.Dropout.Sites, want.Dropout.StripedLogits)
		for _, c := range want.Gradients {
			checkGradients(t, m, c)
		}
	})
}

func TestHeadsDoNotDependOnBatchesOrThreads(t *testing.T) {
	eachHead(t, func(t *testing.T, dir string, want headValues) {
		one, many := load(t, dir, 1), load(t, dir, 9)
		rows := randomRows(60, 6)
		if one.Info().Tagger {
			for i, row := range rows {
				rows[i] = strings.Fields(row[0])
			}
		}
		rows = append(rows, want.Rows...)
		checkIndependence(t, FP32, dir, rows)
		checkGradientIndependence(t, one)
		opts := Options{Perturb: &Perturbation{Epsilons: []float64{0.01, -0.01}, Temperature: 1}}
		var alone []float64
		for _, row := range rows {
			alone = append(alone, infer(t, one, [][]string{row}, opts).Perturbed[1]...)
		}
		checkClose(t, infer(t, many, rows, opts).Perturbed[1], alone, 0)
	})
}

func TestWindowsAreSentencesOfTheirOwnInEveryPass(t *testing.T) {
	m := load(t, modeltest.Dir(t, "bert-tagger"), 2)
	words := strings.Fields("the film is good but the story is slow and long")
	other := append(slices.Clone(words[:4]), "again") // has the same first window
	rows := [][]string{words, other, words}
	windows := slices.Collect(slices.Chunk(words, 4))
	windows = slices.Concat(windows, [][]string{other[:4], other[4:]}, windows)
	for _, opts := range []Options{
		{},
		{Features: true},
		{Dropout: &Dropout{Rate: 0.2, Samples: 3}},
		{Perturb: &Perturbation{Epsilons: []float64{0.05}, Temperature: 1}},
	} {
		want := infer(t, m, windows, opts)
		opts.MaxLength = 6
		got := infer(t, m, rows, opts)
		checkClose(t, slices.Concat(append(got.Perturbed, got.Logits, got.Features)...), slices.Concat(append(want.Perturbed, want.Logits, want.Features)...), 0)
		if got.Truncated != 0 {
			t.Errorf("%d rows were cut, want 0", got.Truncated)
		}
	}
}

func TestTaggerLosesNoWord(t *testing.T) {
	m := load(t, modeltest.Dir(t, "bert-tagger"), 1)
	words := []string{"", "\u200b", strings.Repeat("xq", 20), " ", "good"}
	if out := infer(t, m, [][]string{words}, Options{MaxLength: 5}); len(out.Logits) != len(words)*out.Classes || out.Truncated != 1 {
		t.Errorf("got %d logits and %d cut rows, want %d and 1", len(out.Logits), out.Truncated, len(words)*out.Classes)
	}
	_, err := m.Infer(t.Context(), [][]string{{}}, Options{})
	checkError(t, err, "row 1", "no words")
	_, err = m.Infer(t.Context(), [][]string{words}, Options{MaxLength: 2})
	checkError(t, err, "at least 3")
}

func TestOneOutputIsTwoClassesUnlessItIsARegression(t *testing.T) {
	dir := modeltest.Dir(t, "bert-one-output")
	path := filepath.Join(dir, configFile)
	setKey(t, path, "problem_type", "multi_label_classification")
	for name, want := range map[string][]string{"LABEL_0": {"LABEL_0", "LABEL_1"}, "spam": {"not spam", "spam"}} {
		setKey(t, path, "id2label", map[int]string{0: name})
		if info, err := inspect(dir); err != nil || !slices.Equal(info.Labels, want) || len(info.Warnings) != 1 {
			t.Errorf("got %+v and error %v, want labels %v and a warning", info, err, want)
		}
	}
	setKey(t, path, "problem_type", "regression")
	_, err := inspect(dir)
	checkError(t, err, "problem_type", "regression")
}
