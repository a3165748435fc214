package termmode_test

import (
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/termmode"
)

func TestModesAreSetAndTakenBack(t *testing.T) {
	const always = "\x1b[?2026l\x1b[m"
	for name, c := range map[string]struct{ output, set, reset string }{
		"text, colours and questions": {"?25l \x1b[31m\x1b[6n\x1b[?u\x1b[?2004$p\x1b]11;?\a", "", ""},
		"several at once":             {"\x1b[?2004;1049h\x1b[?25l", "\x1b[?1049h\x1b[?25l\x1b[?2004h", "\x1b[?2004l\x1b[?25h\x1b[?1049l"},
		"one that is taken back":      {"\x1b[?25l\x1b[?1000h\x1b[?25h\x1b[?1000l", "", ""},
		"kitty's keyboard":            {"\x1b[<9u\x1b[>1u\x1b[>7u\x1b[>3u\x1b[<u", "\x1b[>1u\x1b[>7u", "\x1b[<2u"},
		"xterm's keyboard":            {"\x1b[>4;2m", "\x1b[>4;2m", "\x1b[>4m"},
		"and off again":               {"\x1b[>4;2m\x1b[>4m", "", ""},
		"one that is cut short":       {"\x1b[?10\x1b[?1004h", "\x1b[?1004h", "\x1b[?1004l"},
		"one without end":             {"\x1b[?" + strings.Repeat("1;", 1000) + "h", "", ""},
	} {
		var modes termmode.Modes
		for _, b := range []byte(c.output) {
			_, _ = modes.Write([]byte{b})
		}
		if modes.Set() != c.set || modes.Reset() != always+c.reset {
			t.Errorf("%s: set by %q, and reset by %q", name, modes.Set(), modes.Reset())
		}
	}
}
