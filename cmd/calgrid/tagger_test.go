package main

import (
	"testing"

	"github.com/calgrid/calgrid/internal/model/modeltest"
)

func TestTransformerTaggerScoresEveryWordOfSentencesOverTheLimit(t *testing.T) {
	w := newWorkspace(t)
	w.write("test.conllu", conllu(12, 0)) // of 3 to 8 words, twice
	w.write("sweep.yaml", `
tasks:
  - val: sentences.conllu
    test: test.conllu
    models: [{from: "`+modeltest.Dir(t, "xlm-roberta-tagger")+`", max_length: 7}]
    ood: [{noise: eda, intensity: 0.4}]
noises: [swap]
intensities: [0.2]
seeds: [1]
odin: {epsilons: [0.01], temperatures: [1]}`)
	w.run("run", "sweep.yaml", "--out", "out")
	cells := w.rows("out/calibration.csv")
	if len(cells) == 0 {
		t.Fatal("calibration.csv has no rows")
	}
	for _, cell := range cells {
		if cell["noise"] != "ood:eda" { // which deletes words
			wantNear(t, "n", cell["n"], 66)
		}
	}
}
