package noise_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/calgrid/calgrid/noise"
)

func TestKeyboardOdds(t *testing.T) {
	n := newNoiser(t, noise.Keyboard)
	// The keys in the same row are listed twice.
	for key, neighbors := range map[string]string{"g": "ffhhtyvb", "A": "SSQWZ", "p": "ool", "m": "nnjk", "5": "46", "0": "9"} {
		var outcomes []string
		for _, neighbor := range strings.Split(neighbors, "") {
			outcomes = append(outcomes, neighbor, neighbor, neighbor+key, key+neighbor)
		}
		checkOdds(t, uniform(outcomes...), func(seed int64) string { return n.Apply(key, seed, 1).Text })
	}
	checkOdds(t, uniform("2é0", "2é0", "21é0", "12é0", "1é9", "1é9", "1é90", "1é09"),
		func(seed int64) string { return n.Apply("1é0", seed, 1).Text })
}

func TestOCROdds(t *testing.T) {
	n := newNoiser(t, noise.OCR)
	for text, outcomes := range map[string][]string{
		"rn":  {"m", "rri", "ru"},
		"m":   {"rn", "in", "ni"},
		"cl":  {"d", "el", "ol", "c1", "cI", "ci"},
		"d 0": {"cl 0", "cl 0", "d O", "d o"}, // words are equally likely
	} {
		checkOdds(t, uniform(outcomes...), func(seed int64) string { return n.Apply(text, seed, 0.1).Text })
	}
}

func TestAccentedLettersAndOtherScriptsHaveNoKeyOrLookAlike(t *testing.T) {
	const text = "é e\u0301 東京 слово हिन्दी 🙂 \xff"
	for _, kind := range []noise.Kind{noise.Keyboard, noise.OCR} {
		if got := newNoiser(t, kind).Apply(text, 1, 1); got.Text != text || got.Changed != 0 {
			t.Errorf("%s: got %+v, want no change", kind, got)
		}
	}
}

func TestTypistsAndScannersSpareNoStopWords(t *testing.T) {
	for _, kind := range []noise.Kind{noise.Keyboard, noise.OCR, noise.Case} {
		for _, stopWords := range [][]string{nil, {"don't"}} {
			n, err := noise.New(kind, noise.Options{StopWords: stopWords})
			if err != nil || n.Apply("don't", 1, 1).Changed != 1 {
				t.Errorf("%s with stop words %q spared one (%v)", kind, stopWords, err)
			}
		}
	}
}

func TestCaseRules(t *testing.T) {
	n := newNoiser(t, noise.Case)
	for _, c := range []struct {
		text, want string
		changed    int
	}{
		{`She said, "Don't go!" and left.`, "she said dont go and left", 5},
		{"well , it 's fine . . .", "well it s fine", 3},
		{"¿Qué? ΝΑΙ… «Да», İyi 東京。", "qué ναι да iyi 東京", 5},
		{"3.5% of -2, .5 #tag a@b.org (well-made) :)", "3.5% of -2 .5 #tag a@b.org (well-made) :)", 1},
		{"One.\n\tTwo\n. A\xffB", "one\n\ttwo\n. a\xffb", 4},
		{"nothing to lose", "nothing to lose", 0},
		{"?!", "?!", 0},
	} {
		if got := n.Apply(c.text, 1, 1); got.Text != c.want || got.Changed != c.changed {
			t.Errorf("%q gave %+v, want %q with %d changed", c.text, got, c.want, c.changed)
		}
	}
	got := n.ApplyTokens([]string{"The", "U.S.", "did", "n't", ",", "'s", "A\xffB", "."}, 1, 1)
	if want := []string{"the", "u.s", "did", "nt", ",", "s", "a\xffb", "."}; !slices.Equal(got.Tokens, want) || got.Changed != 5 {
		t.Errorf("got %+v, want %q with 5 changed", got, want)
	}
}

func TestCaseIsUniformOverWordsWithSomethingToLose(t *testing.T) {
	n := newNoiser(t, noise.Case)
	checkOdds(t, uniform("yes it's a film.", "Yes, its a film.", "Yes, it's a film"),
		func(seed int64) string { return n.Apply("Yes, it's a film.", seed, 0.1).Text })
}

// plain returns a word without its capitals and apostrophes.
func plain(word string) string {
	return strings.ToLower(strings.NewReplacer("'", "", "’", "").Replace(word))
}

func TestCaseKeepsEveryWordAndCountsItsEdits(t *testing.T) {
	n := newNoiser(t, noise.Case)
	parts := []string{"a", "B", "İ", "7", "'", "’", "\"", ".", ",", "-", "¿", ")", " ", " ", "\n", "\u0301", "\xe2", "\x80"}
	same := func(a, b string) bool { return plain(a) == plain(b) }
	for seed := range int64(5 * trials) {
		random, text := rand.New(rand.NewPCG(uint64(seed), 1)), ""
		for range random.IntN(24) {
			text += parts[random.IntN(len(parts))]
		}
		all, half := n.Apply(text, seed, 1), n.Apply(text, seed, 0.5)
		rest := n.Apply(half.Text, seed, 1)
		for property, holds := range map[string]bool{
			"keeps its words":             slices.EqualFunc(noise.Words(text), noise.Words(half.Text), same),
			"makes its share of edits":    half.Changed == min(max(1, half.Words/2), all.Changed),
			"leaves the rest to be made":  rest.Text == all.Text && half.Changed+rest.Changed == all.Changed,
			"counts a chain's edits once": n.Apply(text, seed, 0.5, 1, 1) == all,
		} {
			if !holds {
				t.Fatalf("seed %d: %q gave %+v; want a result that %s", seed, text, half, property)
			}
		}
	}
}
