package forge

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/progress"
)

const (
	keptLines    = 2000
	maxLineBytes = 1000
	// followEvery paces a reader, so that it costs the same however much a step prints.
	followEvery = 50 * time.Millisecond
)

// journal holds a step's last lines and its progress. Writing never waits for a reader.
type journal struct {
	ended chan struct{}

	mu      sync.Mutex
	lines   []string
	dropped int    // lines before those
	partial []byte // the line in the making
	redraw  bool   // after a carriage return, more text replaces partial
	update  progress.Update
}

func newJournal() *journal { return &journal{ended: make(chan struct{})} }

// Write takes a sandbox's output, and keeps what a terminal would show of it.
func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			end = len(rest)
		}
		if end > 0 && j.redraw {
			j.partial, j.redraw = j.partial[:0], false
		}
		j.partial = append(j.partial, rest[:min(end, maxLineBytes-len(j.partial))]...)
		if end == len(rest) {
			break
		}
		if j.redraw = rest[end] == '\r'; !j.redraw {
			j.endLine()
		}
		rest = rest[end+1:]
	}
	return len(p), nil
}

func (j *journal) endLine() {
	if line := strings.TrimRight(plain.Text(string(j.partial)), " \t"); line != "" {
		j.lines, j.update = append(j.lines, line), progress.Update{Detail: plain.Line(line)}
	}
	if j.partial = j.partial[:0]; len(j.lines) > keptLines {
		j.lines, j.dropped = j.lines[1:], j.dropped+1
	}
}

// flush ends a last line that has no line feed.
func (j *journal) flush() { _, _ = j.Write([]byte("\n")) }

func (j *journal) end() { close(j.ended) }

func (j *journal) report(u progress.Update) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.update = u
}

func (j *journal) last(count int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines[max(0, len(j.lines)-count):], "\n")
}

// follow passes on lines to log, which may be nil, and progress to ctx's watcher,
// until the journal ends. It fails only when ctx does.
func (j *journal) follow(ctx context.Context, log io.Writer) error {
	var shown progress.Update
	for next, over, ticks := 0, false, time.Tick(followEvery); !over; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-j.ended:
			over = true
		case <-ticks:
		}
		j.mu.Lock()
		lines, update, missed := j.lines[max(0, next-j.dropped):], j.update, next < j.dropped
		next = j.dropped + len(j.lines)
		j.mu.Unlock()
		if missed {
			lines = append([]string{"[hangar] some lines came too fast to show"}, lines...)
		}
		if log != nil && len(lines) > 0 {
			_, _ = io.WriteString(log, strings.Join(lines, "\n")+"\n") // a reader who has gone also ends ctx
		}
		if update != shown {
			shown = update
			progress.Report(ctx, update)
		}
	}
	return nil
}
