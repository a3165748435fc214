package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/redact"
)

// The limits on what a harness prints.
const (
	maxLine       = 8 << 20  // bytes; a longer line is passed over
	maxText       = 64 << 10 // characters of an event's text
	maxName       = 200      // characters of its other fields
	maxEventBytes = 64 << 20 // of one run
	maxLastLines  = 10       // of standard error, in a failure
)

// mask makes a sandbox's text fit to keep: plain, short and with no secret.
type mask func(string) string

// masker returns a source of masks. Each knows the secrets of its moment and those of
// this one, which the process has even if they have been removed since.
func (r *Runs) masker(ctx context.Context, l *live) func() mask {
	current := func() *redact.Redactor {
		d, err := r.Sandboxes.Dossier(l.sandboxID)
		if err != nil {
			return redact.New()
		}
		return r.Keyring.Redactor(context.WithoutCancel(ctx), d)
	}
	atFirst := current()
	return func() mask {
		now := current()
		// Escapes go first, since one could split a secret, and the cut comes last for the same reason.
		return func(text string) string { return plain.Cut(now.String(atFirst.String(plain.Text(text))), maxText) }
	}
}

// transcript turns a session's output into a run's events.
//
// A reader has state that can't be stored. So a new server gives a new one the output
// from the start again, and stores nothing for the lines that the record already covers.
type transcript struct {
	reader harness.Reader
	masks  func() mask
	commit func(edit func(*record) []client.AgentEvent) error

	// Offsets in the output: what the record covers, the end of the last whole line, and all that has come.
	stored, whole, read int64
	line                []byte              // what has come of the next
	tooLong             bool                // and is not kept
	events              []client.AgentEvent // not yet stored
	conversation        string              // as last stored
}

func newTranscript(reader harness.Reader, stored int64, masks func() mask, commit func(func(*record) []client.AgentEvent) error) *transcript {
	return &transcript{reader: reader, stored: stored, masks: masks, commit: commit}
}

// seek says where the next Write begins.
func (t *transcript) seek(offset int64) {
	if offset != t.read {
		t.read, t.line, t.tooLong = offset, nil, false
	}
}

// Write stores the events of every line that p ends, together with the offset that follows them.
func (t *transcript) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		t.read += int64(len(piece))
		if t.tooLong = t.tooLong || len(t.line)+len(piece) > maxLine; !t.tooLong {
			t.line = append(t.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	if t.whole <= t.stored {
		return len(p), nil
	}
	return len(p), t.flush(len(t.events) > 0)
}

// Close takes a last line that has no ending, and brings the record up to date.
func (t *transcript) Close() error {
	if t.read > t.whole {
		t.endLine()
	}
	return t.flush(true)
}

// maxLineEvents bounds what one line of output can have stored.
const maxLineEvents = 1000

func (t *transcript) endLine() {
	events := []client.AgentEvent{notice("a message of over %d MiB was left out", maxLine>>20)}
	if !t.tooLong {
		events = t.reader.Line(bytes.TrimRight(t.line, "\r\n"))
	}
	if len(events) > maxLineEvents {
		events = append(events[:maxLineEvents], notice("the rest of a message of over %d parts was left out", maxLineEvents))
	}
	if t.read > t.stored {
		t.events = append(t.events, events...)
	}
	t.whole, t.line, t.tooLong = t.read, nil, false
}

// flush writes if it must, or if the conversation has just been named. Other lines can be read again at no cost.
func (t *transcript) flush(must bool) error {
	outcome := t.reader.End(link.Exit{})
	if !must && outcome.Conversation == t.conversation {
		return nil
	}
	mask := t.masks()
	name := func(text string) string { return plain.Cut(plain.Line(mask(text)), maxName) }
	for i, e := range t.events {
		t.events[i].Text, t.events[i].Tool, t.events[i].Server, t.events[i].CallID = mask(e.Text), name(e.Tool), name(e.Server), name(e.CallID)
	}
	answer := mask(outcome.Answer)
	err := t.commit(func(stored *record) []client.AgentEvent {
		stored.Offset, stored.Answer = max(t.whole, stored.Offset), cmp.Or(answer, stored.Answer)
		if mask(outcome.Conversation) == outcome.Conversation {
			stored.Conversation = cmp.Or(outcome.Conversation, stored.Conversation)
		}
		stored.count(outcome)
		return stored.admit(t.events)
	})
	t.stored, t.conversation, t.events = max(t.whole, t.stored), outcome.Conversation, nil
	return err
}

// count takes the usage that the harness has reported so far.
func (stored *record) count(outcome harness.Outcome) {
	if !possible(outcome.Usage) {
		return
	}
	if stored.Usage = outcome.Usage; !outcome.Cumulative {
		return
	}
	earlier := stored.Earlier
	turn := outcome.Usage.Plus(client.Usage{
		InputTokens: -earlier.InputTokens, OutputTokens: -earlier.OutputTokens,
		CacheReadTokens: -earlier.CacheReadTokens, CacheWriteTokens: -earlier.CacheWriteTokens, CostUSD: -earlier.CostUSD,
	})
	// A count that has gone down was begun again.
	if stored.Total = outcome.Usage; possible(turn) {
		stored.Usage = turn
	}
}

// possible also keeps out an infinite sum, which JSON could not store.
func possible(u client.Usage) bool {
	return min(u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens) >= 0 && u.CostUSD >= 0 && u.CostUSD <= math.MaxFloat64
}

// admit returns the events to store. It marks the run for those that there is no room for, too.
func (stored *record) admit(events []client.AgentEvent) (kept []client.AgentEvent) {
	if !stored.Muted && stored.EventBytes > maxEventBytes {
		stored.Muted = true
		kept = append(kept, notice("this run has over %d MiB of events, so the rest are left out", maxEventBytes>>20))
	}
	for _, event := range events {
		if !stored.Muted {
			kept = append(kept, event)
		}
		if stored.mark(event.Server) {
			kept = append(kept, notice("the MCP server %s is untrusted, so this run is marked", event.Server))
		}
	}
	return kept
}

// ending judges a session that has been read to its end.
func (t *transcript) ending(exit link.Exit, lastWords string, interactive bool) ending {
	outcome, mask := t.reader.End(exit), t.masks()
	// Only a reason that is the harness's own is the same however it exited.
	explained := outcome.Failure == t.reader.End(link.Exit{Code: exit.Code + 1}).Failure
	failure := outcome.Failure
	switch {
	case exit.TimedOut && failure != "":
		return ending{failure: "its time ran out"}
	case failure == "", interactive && exit.Code == 0:
		return ending{}
	case explained:
		failure = mask(failure)
	default:
		lines := slices.DeleteFunc(strings.Split(mask(lastWords), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		if len(lines) > 0 {
			failure = fmt.Sprintf("%s:\n%s", failure, strings.Join(lines[max(0, len(lines)-maxLastLines):], "\n"))
		}
	}
	// From 126 on, it could not be started or was killed.
	return ending{failure: failure, mute: outcome.Conversation == "" && outcome.Answer == "" && exit.Code < 126}
}
