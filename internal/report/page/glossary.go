package page

import (
	"cmp"

	"github.com/calgrid/calgrid/internal/report/sheet"
)

var methodMeanings = map[string]string{
	"base":                  "The model as it is.",
	"mcd":                   "Monte Carlo dropout: the mean probabilities of several passes with dropout on. It runs the model again for each pass.",
	"ts":                    "Temperature scaling: the logits are divided by one temperature T, fitted on clean validation rows.",
	"ets":                   "Ensemble temperature scaling: a mix of the scaled, the unscaled and the uniform probabilities, fitted on clean validation rows.",
	"transfer-entropy":      "Multiplies the T of ts by the ratio of mean entropies, shifted over clean.",
	"transfer-mmd":          "Raises the T of ts by how far the shift moved each row's probabilities. It needs the clean twin of every row.",
	"transfer-entropy-rows": "As transfer-entropy, with the mean of each row's own ratio, which entropies near zero inflate. It needs the clean twin of every row.",
	"transfer-adaptive":     "A temperature for each row, from its entropy and that of its set, learnt on validation rows with typos. In use it needs no labels and no clean twins.",
	"transfer-power":        "Multiplies the T of ts by a power of the ratio of mean entropies, learnt on validation rows with typos. In use it needs no labels and no clean twins.",
	"transfer-soft":         "The T that brings the shifted rows' probabilities nearest to the calibrated clean ones. It needs the clean twin of every row.",
	"atc":                   "Estimates the accuracy as the share of rows above a confidence threshold, and sets T so that the mean confidence matches. In use it needs no labels and no clean twins.",
	"ts-shifted":            "One T fitted on labelled validation rows of the very shift that it is tested on. That is rarely known in use, so it is a reference and is not ranked.",
}

var noiseMeanings = map[string]string{
	"charswap":  "A typo: two neighbouring letters are swapped, or one is replaced, deleted or inserted.",
	"swap":      "Two neighbouring letters of a word are swapped.",
	"wordnet":   "A word is replaced by a WordNet synonym.",
	"embedding": "A word is replaced by a near neighbour among word vectors.",
	"eda":       "One of four edits for each text: synonyms replace words or are inserted, or words are deleted or swapped.",
	"keyboard":  "A slip of the finger onto a neighbouring key.",
	"ocr":       "A scanner's misreading: characters are replaced by ones that look alike.",
	"case":      "Hasty typing: capitals and punctuation are lost.",
}

var detectorMeanings = map[string]string{
	"msp":         "The top probability.",
	"odin":        "The top probability at a temperature T, after a small step ε on the input's embeddings.",
	"energy":      "The log of the sum of the exponentials of the logits.",
	"max-logit":   "The largest logit.",
	"entropy":     "The entropy of the probabilities, negated.",
	"mahalanobis": "How near the features that feed the classifier lie to the nearest class mean of the validation rows, given their covariance.",
	"knn":         "How near the features that feed the classifier, scaled to unit length, lie to their nearest neighbours among the validation rows.",
}

// glossary explains the names that a sweep uses.
func (p *Page) glossary(kind, head, caption string, names []string, meanings map[string]string) []item {
	s := &sheet.Sheet{Name: "about-" + kind + "s", Title: "What each " + kind + " is", Caption: caption,
		Columns: []sheet.Column{{Head: head, Kind: sheet.Label}, {Head: "Meaning", Kind: sheet.Prose}}}
	for _, name := range names {
		s.Rows = append(s.Rows, sheet.Row{Cells: sheet.Texts(name, cmp.Or(meanings[name], missing))})
	}
	return p.tables(s)
}
