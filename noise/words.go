package noise

import "unicode"

// Words returns the words of text, in order and with repeats. [Embedding] looks
// these up after strings.ToLower.
func Words(text string) []string {
	return wordsAt(text, findWords(text))
}

// A span is the byte range of a word.
type span struct{ start, end int }

func findWords(text string) []span {
	var spans []span
	joinAt := -1 // the offset at which a word character continues the last word
	for i, r := range text {
		end := i + len(string(r))
		last := len(spans) - 1
		switch {
		case isWordCharacter(r) && i == joinAt:
			spans[last].end, joinAt = end, end
		case isWordCharacter(r):
			spans, joinAt = append(spans, span{i, end}), end
		case isJoiner(r) && last >= 0 && spans[last].end == i:
			joinAt = end
		}
	}
	return spans
}

func wordsAt(text string, spans []span) []string {
	words := make([]string, len(spans))
	for i, s := range spans {
		words[i] = text[s.start:s.end]
	}
	return words
}

// isWord reports whether text is exactly one word.
func isWord(text string) bool {
	inWord := false
	for _, r := range text {
		switch {
		case isWordCharacter(r):
			inWord = true
		case isJoiner(r) && inWord:
			inWord = false
		default:
			return false
		}
	}
	return inWord
}

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isJoiner(r rune) bool {
	return r == '\'' || r == '’' || r == '-'
}

// hasMark reports whether a combining mark follows character i. Such a letter is
// left alone, as its composed form is.
func hasMark(word []rune, i int) bool {
	return i+1 < len(word) && unicode.IsMark(word[i+1])
}
