package tape

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hangar/hangar/internal/store"
)

const (
	maxTapeBytes = 256 << 20
	// roomForAnswers is what no request may take of that.
	roomForAnswers = 16 << 20
)

// batch is lines that are added to a tape together, or not at all.
type batch struct {
	key   key
	index *index
	head  store.Tape
	text  []byte
}

// add returns the line's number.
func (b *batch) add(e entry) int {
	b.text = append(b.text, b.key.extend(&b.head, marshal(e))...)
	b.index.add(b.head.Lines, e)
	return b.head.Lines
}

func marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // ours, or read from JSON
	return bytes.TrimSpace(text.Bytes())
}

// write adds what fill makes to the tape, which label describes if it is new. It must leave it within limit.
func (t *Tapes) write(ctx context.Context, r *reel, label store.Tape, limit int64, fill func(*batch)) (err error) {
	k, err := t.loadKey(true)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		if err != nil {
			r.index = nil // it may tell of lines that were not written
		}
	}()
	if r.index == nil || t.size(label.ID) != r.head.Bytes {
		if err := t.load(ctx, k, r, label); err != nil {
			return err
		}
	}
	b := batch{key: k, index: r.index, head: r.head}
	if fill(&b); b.head.Bytes > limit {
		return fmt.Errorf("it would be over %d MiB", limit>>20)
	}
	file, err := os.OpenFile(t.path(label.ID), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(b.text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = t.putHead(ctx, k, r, b.head)
	}
	if err != nil {
		return errors.Join(err, os.Truncate(file.Name(), r.head.Bytes))
	}
	return nil
}

func (t *Tapes) putHead(ctx context.Context, k key, r *reel, head store.Tape) error {
	head.WrittenAt, head.Seal = time.Now(), k.seal(head)
	if err := t.Store.PutTape(ctx, head); err != nil {
		return err
	}
	r.head = head
	return nil
}

// load reads a tape to index it, or begins it. A new head comes before its file, so that no file is without one.
func (t *Tapes) load(ctx context.Context, k key, r *reel, label store.Tape) (err error) {
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return err
	}
	if r.head, err = t.Store.Tape(ctx, label.ID); errors.Is(err, store.ErrNotFound) {
		label.StartedAt = time.Now()
		err = t.putHead(ctx, k, r, label)
	}
	if err != nil {
		return err
	}
	r.index = newIndex()
	return t.scan(ctx, k, r.head, t.size(label.ID), r.index.add)
}
