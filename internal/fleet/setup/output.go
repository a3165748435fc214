package setup

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/progress"
)

const (
	failureLines = 20
	maxLineRunes = 400
	maxTailBytes = 1 << 20
	// reportEvery paces progress. Asking, rather than following the log, costs the
	// same however much a script prints.
	reportEvery = 250 * time.Millisecond
)

// reportOutput shows a unit's latest line as progress until ctx ends.
func reportOutput(ctx context.Context, conn *link.Conn, name string) {
	for ticks := time.Tick(reportEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if lines := tail(ctx, conn, name, 3); len(lines) > 0 {
				progress.Report(ctx, progress.Update{Detail: lines[len(lines)-1]})
			}
		}
	}
}

func lastLines(ctx context.Context, conn *link.Conn, name string) string {
	return strings.Join(tail(ctx, conn, name, failureLines), "\n")
}

// tail returns what a terminal would show of a unit's last count lines, less
// the blank ones. They only adorn a report, so an error just means fewer.
func tail(ctx context.Context, conn *link.Conn, name string, count int) []string {
	_, stream, err := link.Log.Open(ctx, conn, link.Tailing{Name: name, Lines: count})
	if err != nil {
		return nil
	}
	defer stream.Close()
	text, _ := io.ReadAll(io.LimitReader(stream, maxTailBytes))
	var lines []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, " \t\r\n")
		// A progress bar draws over its own line.
		if line = clip(line[strings.LastIndexByte(line, '\r')+1:]); line != "" {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-count):]
}

// clip makes a line from the sandbox short and safe to show.
func clip(line string) string { return plain.Cut(plain.Line(line), maxLineRunes) }
