package tape

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/gate/model/wire"
)

// Transcript reads a tape as a conversation. It refuses one that is not intact.
func (t *Tapes) Transcript(ctx context.Context, caller access.Person, ref string) (client.Transcript, error) {
	tape, err := t.find(ctx, caller, ref)
	if err != nil {
		return client.Transcript{}, err
	}
	p := player{parts: map[int]json.RawMessage{}, calls: map[int]*played{}, instructed: map[int]bool{}, unanswered: map[client.TapeEvent]bool{}}
	if err = t.read(ctx, tape.ID, p.play); errors.As(err, new(damage)) {
		return client.Transcript{}, fault.Failed.Errorf("the tape %s is not intact: %w", tape.ID, err).
			Hint("To see what it says now, read tapes/%s.jsonl in the server's data folder.", tape.ID)
	}
	if p.looked > maxTapeBytes {
		return client.Transcript{}, fault.Blocked.Errorf("the tape %s repeats too much to be shown", tape.ID).
			Hint("Read tapes/%s.jsonl in the server's data folder.", tape.ID)
	}
	// The sums are the tape's own too, and not the database's.
	transcript := client.Transcript{Tape: tape, Calls: []client.ModelCall{}}
	transcript.CallCount, transcript.Usage = len(p.order), client.Usage{}
	for _, c := range p.order {
		transcript.Calls, transcript.Usage = append(transcript.Calls, c.finished()), transcript.Usage.Plus(c.Usage)
	}
	return transcript, err
}

// player takes a tape's entries in turn. The chain vouches for what they refer to.
type player struct {
	parts map[int]json.RawMessage
	calls map[int]*played
	order []*played
	// instructed has the system prompts that have been shown.
	instructed map[int]bool
	// unanswered has what was said to calls that gave no answer, and so will be sent again.
	unanswered map[client.TapeEvent]bool
	// looked is the bytes of the parts that have been looked at. A short line can refer to very many.
	looked int
}

type played struct {
	client.ModelCall
	request *request
	told    []client.TapeEvent // Events, and what was left out of those as a repeat
	blocks  []client.TapeEvent
	texts   [][]byte
}

func (p *player) play(line int, e entry) {
	switch {
	case e.Part != nil:
		p.parts[line] = e.Part.Value
	case e.Request != nil:
		c := &played{request: e.Request}
		c.At, c.Model, c.State = e.Request.At, e.Request.Model, client.CallUnfinished
		p.calls[line], p.order = c, append(p.order, c)
		p.begin(c, place{line, len(e.Request.Adds)})
	case e.Answer != nil:
		c := p.calls[e.Answer.Request]
		if e.Answer.Block == len(c.blocks) {
			c.blocks, c.texts = append(c.blocks, e.Answer.TapeEvent), append(c.texts, nil)
		}
		c.texts[e.Answer.Block] = append(c.texts[e.Answer.Block], e.Answer.Text...)
	case e.End != nil:
		c := p.calls[e.End.Request]
		if c.CallOutcome = e.End.CallOutcome; c.State == client.CallAnswered {
			for _, event := range c.told {
				delete(p.unanswered, event)
			}
		}
	}
}

// begin finds what is new in a request: all that follows the last answer in its history.
func (p *player) begin(c *played, last place) {
	c.Events = []client.TapeEvent{}
	for _, name := range []string{"system", "instructions"} {
		if part := c.request.Fields[name]; part != 0 && !p.instructed[part] {
			p.instructed[part], c.Events = true, append(c.Events, wire.Instructed(p.parts[part])...)
		}
	}
	var items [][]client.TapeEvent
	for at, final := last, true; at.Request != 0 && p.looked <= maxTapeBytes; {
		asked := p.calls[at.Request].request
		if at.Adds == 0 {
			at = asked.After
			continue
		}
		at.Adds--
		item := p.parts[asked.Adds[at.Adds]]
		if p.looked += max(len(item), entryOffset); !wire.FromModel(item) {
			items = append(items, wire.Told(item))
		} else if !final { // a final one is how the caller wants the answer to begin
			break
		}
		final = false
	}
	slices.Reverse(items)
	c.told = slices.Concat(items...)
	c.Events = append(c.Events, slices.DeleteFunc(slices.Clone(c.told), func(event client.TapeEvent) bool { return p.unanswered[event] })...)
	for _, event := range c.told {
		p.unanswered[event] = true
	}
}

func (c *played) finished() client.ModelCall {
	for i, block := range c.blocks {
		block.Text = string(c.texts[i])
		c.Events = append(c.Events, block)
	}
	return c.ModelCall
}
