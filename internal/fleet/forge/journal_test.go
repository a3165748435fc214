package forge

import (
	"fmt"
	"strings"
	"testing"
)

func TestAJournalKeepsWhatATerminalWouldShow(t *testing.T) {
	const output = "one\r\n10%\r50%\r100%\n\n\x1b[31mred\x1b[0m\nno end"
	for size := 1; size <= len(output); size++ {
		j := newJournal()
		for rest := output; rest != ""; rest = rest[min(size, len(rest)):] {
			fmt.Fprint(j, rest[:min(size, len(rest))])
		}
		j.flush()
		if got := j.last(10); got != "one\n100%\nred\nno end" {
			t.Errorf("in pieces of %d: %q", size, got)
		}
	}
}

func TestAJournalIsBounded(t *testing.T) {
	j := newJournal()
	fmt.Fprint(j, strings.Repeat("line\n", 10*keptLines), strings.Repeat("x", 1<<20), "\n")
	j.end()
	var log strings.Builder
	if err := j.follow(t.Context(), &log); err != nil || log.Len() > 5*keptLines+2*maxLineBytes || !strings.Contains(log.String(), "too fast") {
		t.Errorf("got %d bytes, %v", log.Len(), err)
	}
}
