package tape

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/store"
)

// entry is what a line says: one of these. Entries refer to earlier ones by the line's number, from 1.
type entry struct {
	Part    *part    `json:"part,omitempty"`
	Request *request `json:"request,omitempty"`
	Answer  *answer  `json:"answer,omitempty"`
	End     *end     `json:"end,omitempty"`
}

// part is a message, or another member of a request.
type part struct {
	// Digest is of the part as it was sent, to know it again. It is keyed, since that may have had a secret.
	Digest string          `json:"digest"`
	Value  json.RawMessage `json:"value"`
}

// request begins a call. Its history is that up to After, and then the parts in Adds.
type request struct {
	At     time.Time      `json:"at"`
	Route  string         `json:"route"`
	Model  string         `json:"model"`
	Fields map[string]int `json:"fields"`
	After  place          `json:"after,omitzero"`
	Adds   []int          `json:"adds"`
}

// place is in a history: after that many of a request's Adds. The zero place is the start of all.
type place struct {
	Request int `json:"request"`
	Adds    int `json:"adds"`
}

// answer is a block of one, or the next piece of a long block.
type answer struct {
	Request int `json:"request"`
	Block   int `json:"block"`
	client.TapeEvent
}

type end struct {
	Request int       `json:"request"`
	At      time.Time `json:"at"`
	client.CallOutcome
}

// A line is {"hash":"HEX","entry":JSON}, to the byte.
const (
	beforeHash, beforeEntry, afterEntry = `{"hash":"`, `","entry":`, "}\n"

	entryOffset = len(beforeHash) + 2*sha256.Size + len(beforeEntry)
)

type key []byte

func (k key) sum(purpose string, data []byte) string {
	mac := hmac.New(sha256.New, k)
	fmt.Fprintf(mac, "%s\n", purpose)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

func (k key) digest(tapeID string, value []byte) string { return k.sum("part "+tapeID, value)[:32] }

// extend returns the line that has an entry's JSON after head, and moves head past it.
func (k key) extend(head *store.Tape, text []byte) []byte {
	head.Hash = k.sum("line "+head.ID+" "+head.Hash, text)
	line := fmt.Appendf(nil, "%s%s%s%s%s", beforeHash, head.Hash, beforeEntry, text, afterEntry)
	head.Lines, head.Bytes = head.Lines+1, head.Bytes+int64(len(line))
	return line
}

// seal keeps an earlier line's hash from passing for the head, and a tape from being given to another.
func (k key) seal(head store.Tape) string {
	return k.sum("head", fmt.Appendf(nil, "%q %q %q %q %d %d %s", head.ID, head.RunID, head.SandboxID, head.OwnerID, head.Lines, head.Bytes, head.Hash))
}

// index is what a tape has, so that none of it is written again.
type index struct {
	parts map[string]int // by digest
	next  map[step]place
}

// step is a part that follows a place.
type step struct {
	from place
	part int
}

func newIndex() *index { return &index{map[string]int{}, map[step]place{}} }

func (x *index) add(line int, e entry) {
	switch {
	case e.Part != nil:
		x.parts[e.Part.Digest] = line
	case e.Request != nil:
		from := e.Request.After
		for i, part := range e.Request.Adds {
			x.next[step{from, part}] = place{line, i + 1}
			from = place{line, i + 1}
		}
	}
}

// shorten splits a history into as much as the tape has, and the rest.
func (x *index) shorten(history []int) (after place, adds []int) {
	for i, part := range history {
		next, has := x.next[step{after, part}]
		if !has {
			return after, history[i:]
		}
		after = next
	}
	return after, []int{}
}
