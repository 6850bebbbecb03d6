package noise

import (
	"errors"
	"fmt"
	"slices"
)

// A Kind is a way of editing text.
type Kind string

const (
	// CharSwap makes one typing error in a word of two or more characters that
	// is not a stop word. With equal odds it swaps two neighbours, substitutes
	// a letter, deletes a character, or inserts a letter before one. New
	// letters are uniform on a–z and A–Z.
	CharSwap Kind = "charswap"
	// Swap is the swap of two neighbours of [CharSwap], alone.
	Swap Kind = "swap"
	// WordNet replaces a word that is not a stop word with a single-word lemma
	// of any of its WordNet synsets, with no re-inflection or case repair.
	WordNet Kind = "wordnet"
	// Embedding replaces a word that is not a stop word with one of its
	// [Options.Neighbors], in the word's case pattern.
	Embedding Kind = "embedding"
	// EDA draws one operation for the whole text. For n edits it makes n
	// [WordNet] edits, n deletions, ⌈n/2⌉ swaps of two words, or ⌈n/2⌉
	// insertions of a synonym of some word of the text. It is from Wei and Zou,
	// "EDA: Easy Data Augmentation Techniques for Boosting Performance on Text
	// Classification Tasks" (EMNLP 2019).
	EDA Kind = "eda"
	// Keyboard hits a neighbouring key of a US QWERTY keyboard, in the same case:
	// with equal odds in place of a letter or digit, or beside it.
	Keyboard Kind = "keyboard"
	// OCR misreads part of a word as something that looks like it, such as "rn"
	// as "m", "d" as "cl", or "O" as "0".
	OCR Kind = "ocr"
	// Case takes from a word its capitals, its apostrophes, and the quotation marks
	// and stops around it. Hyphens, brackets and symbols stay, as does punctuation
	// that joins two words with no space.
	Case Kind = "case"
)

// Kinds returns every kind of noise.
func Kinds() []Kind {
	return []Kind{CharSwap, Swap, WordNet, Embedding, EDA, Keyboard, OCR, Case}
}

// Options holds the word lists that a [Noiser] uses. [New] copies them.
type Options struct {
	// StopWords are never misspelled or replaced. They are matched
	// case-sensitively. Nil means NLTK's English list; an empty slice means none.
	// [EDA] may still delete or move them, or insert their synonyms.
	// [Keyboard], [OCR] and [Case] ignore them, as typists and scanners do.
	StopWords []string
	// Neighbors maps a lower-case word to the words that may replace it.
	// [Embedding] needs it and the other kinds ignore it. The order of a list
	// affects the result. Entries that are not a single word are ignored.
	Neighbors map[string][]string
}

// A Noiser applies one kind of noise. It is safe for concurrent use.
type Noiser struct {
	kind      Kind
	stopWords map[string]bool
	neighbors map[string][]string
}

// New returns a Noiser of the given kind.
func New(kind Kind, options Options) (*Noiser, error) {
	if !slices.Contains(Kinds(), kind) {
		return nil, fmt.Errorf("unknown noise %q; use one of %v", kind, Kinds())
	}
	n := &Noiser{kind: kind, stopWords: map[string]bool{}}
	if kind == Keyboard || kind == OCR || kind == Case {
		return n, nil
	}
	stopWords := options.StopWords
	if stopWords == nil {
		stopWords = englishStopWords()
	}
	for _, word := range stopWords {
		n.stopWords[word] = true
	}
	if kind == Embedding {
		if options.Neighbors == nil {
			return nil, errors.New("embedding noise needs lists of neighbouring words; set Options.Neighbors")
		}
		n.neighbors = make(map[string][]string, len(options.Neighbors))
		for word, list := range options.Neighbors {
			n.neighbors[word] = slices.Clone(list)
		}
	}
	return n, nil
}
