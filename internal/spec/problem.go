package spec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hangar/hangar/internal/fault"
)

// Problem is one mistake in a file. Line and Column count from 1, and are 0 for
// the file as a whole. Text from the file appears in it only escaped and cut short.
type Problem struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
}

// String gives the problem on one line, in the form that editors follow.
func (p Problem) String() string {
	text := p.File
	if p.Line > 0 {
		text += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	text += ": " + p.Message
	if p.Suggestion != "" {
		text += ". " + p.Suggestion
	}
	return text
}

// Problems is every mistake in a file, in the order of their lines.
type Problems []Problem

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Unwrap gives Problems the kind [fault.Invalid].
func (ps Problems) Unwrap() error { return fault.Invalid.Errorf("%s", ps.Error()) }

// quote makes untrusted text fit to show.
func quote(text string) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "..."
	}
	return strconv.Quote(text)
}

// didYouMean offers the choice that typed is a slip for, or else all of them.
func didYouMean(typed string, choices []string) string {
	typed = strings.ToLower(strings.TrimSpace(typed))
	best, least := "", 1+max(1, min(len(typed)/3, 3))
	for _, choice := range choices {
		if len(typed) >= len(choice)+least {
			continue
		}
		if d := distance(typed, choice); d < least {
			best, least = choice, d
		}
	}
	if best != "" {
		return "Did you mean " + best + "?"
	}
	return "Use one of: " + strings.Join(choices, ", ") + "."
}

// distance counts the bytes to insert, delete, change or swap to get from a to b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
