// Package termmode follows the modes that a program's output sets in a terminal, such as the
// alternate screen, so that they can be set in another terminal or taken back in this one.
package termmode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSequence  = 64
	maxKeyboards = 8
)

// followed lists the private modes, the alternate screens first: a terminal keeps some state by screen.
// The others are cursor keys, wrapping, the cursor, the mouse, focus, pasting and changes of theme.
var followed = []int{47, 1047, 1049, 1, 7, 25, 1000, 1002, 1003, 1004, 1005, 1006, 1007, 1015, 1016, 2004, 2031}

func onAtFirst(mode int) bool { return mode == 7 || mode == 25 }

// Modes is ready for use as it is, and not safe for concurrent use.
type Modes struct {
	sequence []byte // what has come of one that is not finished
	changed  map[int]bool
	// keyboards is the stack of kitty's keyboard protocol, and otherKeys the level of xterm's modifyOtherKeys.
	keyboards []int
	otherKeys int
}

// Write takes output, cut anywhere. It never fails.
func (m *Modes) Write(p []byte) (int, error) {
	for _, b := range p {
		switch n := len(m.sequence); {
		case b == '\x1b':
			m.sequence = append(m.sequence[:0], b)
		case n == 1 && b == '[', n > 1 && n < maxSequence && b >= ' ' && b < '@':
			m.sequence = append(m.sequence, b)
		default:
			if n > 2 {
				m.apply(m.sequence[2], string(m.sequence[3:]), b)
			}
			m.sequence = m.sequence[:0]
		}
	}
	return len(p), nil
}

// apply takes the parts of a control sequence.
func (m *Modes) apply(marker byte, parameters string, final byte) {
	var numbers []int
	for text := range strings.SplitSeq(parameters, ";") {
		number, _ := strconv.Atoi(text) // one that is left out is 0
		numbers = append(numbers, number)
	}
	switch string([]byte{marker, final}) {
	case "?h", "?l":
		for _, mode := range numbers {
			if m.changed == nil {
				m.changed = map[int]bool{}
			}
			if slices.Contains(followed, mode) {
				m.changed[mode] = (final == 'h') != onAtFirst(mode)
			}
		}
	case ">u":
		m.keyboards = append(m.keyboards[max(0, len(m.keyboards)-maxKeyboards+1):], numbers[0])
	case "<u":
		m.keyboards = m.keyboards[:max(0, len(m.keyboards)-max(1, numbers[0]))]
	case ">m":
		if numbers[0] == 4 {
			m.otherKeys = append(numbers, 0)[1]
		}
	}
}

// Set returns what gives these modes to a terminal that has none.
func (m *Modes) Set() string {
	var out strings.Builder
	for _, mode := range followed {
		if m.changed[mode] {
			out.WriteString(private(mode, !onAtFirst(mode)))
		}
	}
	for _, flags := range m.keyboards {
		fmt.Fprintf(&out, "\x1b[>%du", flags)
	}
	if m.otherKeys != 0 {
		fmt.Fprintf(&out, "\x1b[>4;%dm", m.otherKeys)
	}
	return out.String()
}

// Reset returns what takes them back, and any colour or unfinished frame with them.
func (m *Modes) Reset() string {
	var out strings.Builder
	out.WriteString("\x1b[?2026l\x1b[m")
	if m.otherKeys != 0 {
		out.WriteString("\x1b[>4m")
	}
	if len(m.keyboards) > 0 {
		fmt.Fprintf(&out, "\x1b[<%du", len(m.keyboards))
	}
	for _, mode := range slices.Backward(followed) {
		if m.changed[mode] {
			out.WriteString(private(mode, onAtFirst(mode)))
		}
	}
	return out.String()
}

// Alternate reports whether the alternate screen is in use.
func (m *Modes) Alternate() bool { return m.changed[47] || m.changed[1047] || m.changed[1049] }

func private(mode int, on bool) string {
	if on {
		return fmt.Sprintf("\x1b[?%dh", mode)
	}
	return fmt.Sprintf("\x1b[?%dl", mode)
}
