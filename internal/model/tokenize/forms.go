package tokenize

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalForm is NFD, NFC, NFKD or NFKC. Like stripAccents, it asks package norm about one
// character or pair at a time, and only about those that Python's tokenizers knows.
type normalForm struct{ compatibility, composed bool }

func (f normalForm) normalize(text string) string {
	if isASCII(text) {
		return text
	}
	runes := make([]rune, 0, len(text))
	for _, r := range text {
		switch {
		case f.compatibility && compatible.has(r):
			runes = append(runes, []rune(norm.NFKD.String(string(r)))...)
		case decomposable.has(r):
			runes = append(runes, []rune(norm.NFD.String(string(r)))...)
		default:
			runes = append(runes, r)
		}
	}
	for start := 0; start < len(runes); start++ {
		end := start
		for end < len(runes) && combining.has(runes[end]) {
			end++
		}
		slices.SortStableFunc(runes[start:end], compareCombiningClass)
		start = end
	}
	if f.composed {
		runes = compose(runes)
	}
	return string(runes)
}

// compose joins, in place, each character to the starter before it, unless a mark of its
// own class or higher stands between them.
func compose(runes []rune) []rune {
	out, starter := runes[:0], none
	for _, r := range runes {
		isMark, last := combining.has(r), len(out)-1
		if starter != none && r >= utf8.RuneSelf && (starter == last || isMark && compareCombiningClass(out[last], r) < 0) {
			if pair := []rune(norm.NFC.String(string([]rune{out[starter], r}))); len(pair) == 1 && decomposable.has(pair[0]) {
				out[starter] = pair[0]
				continue
			}
		}
		if !isMark {
			starter = len(out)
		}
		out = append(out, r)
	}
	return out
}
