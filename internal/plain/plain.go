// Package plain makes text from a repo or a sandbox safe to print: it can't
// move the cursor, retitle a window or reverse the line. It also makes text of times, and of the files that people save.
package plain

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// escapes matches colours and cursor movements (CSI), and titles and links (OSC).
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)?)`)
})

// Text drops escape sequences, and control characters but for line feeds and tabs.
func Text(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// Line is Text with a space for each line feed and tab.
func Line(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(Text(text))
}

// Cut shortens text to at most limit characters, the last of them an ellipsis.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	if limit < 1 {
		return ""
	}
	return string(runes[:limit-1]) + "…"
}
