package tape

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/store"
)

// damage is how a tape differs from what was written.
type damage string

func (d damage) Error() string { return string(d) }

func damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// Verify checks a tape against its chain and its head.
func (t *Tapes) Verify(ctx context.Context, caller access.Person, ref string) (client.TapeVerdict, error) {
	tape, err := t.find(ctx, caller, ref)
	if err != nil {
		return client.TapeVerdict{}, err
	}
	verdict := client.TapeVerdict{ID: tape.ID}
	err = t.read(ctx, tape.ID, func(line int, _ entry) { verdict.Lines = line })
	if problem, is := errors.AsType[damage](err); is {
		verdict.Problem = string(problem)
		return verdict, nil
	}
	verdict.Intact = err == nil
	return verdict, err
}

// read scans a tape as it is now, and does not hold up its calls.
func (t *Tapes) read(ctx context.Context, id string, visit func(line int, e entry)) error {
	k, err := t.loadKey(false)
	if err != nil {
		return err
	}
	r, done := t.use(id)
	defer done()
	r.mu.Lock()
	head, err := t.Store.Tape(ctx, id)
	size := t.size(id)
	r.mu.Unlock()
	if err != nil {
		return err
	}
	return t.scan(ctx, k, head, size, visit)
}

// size is 0 for a file that is not there.
func (t *Tapes) size(id string) int64 {
	info, err := os.Stat(t.path(id))
	if err != nil {
		return 0
	}
	return info.Size()
}

// scan visits each entry that is as it was written, and returns a [damage] at the first that is not.
func (t *Tapes) scan(ctx context.Context, k key, head store.Tape, size int64, visit func(line int, e entry)) error {
	if head.Seal != k.seal(head) {
		return damaged("its head in the database has been changed, or the key has")
	} else if head.Lines == 0 && size == 0 {
		return nil
	}
	file, err := os.Open(t.path(head.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return damaged("its file has been deleted")
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines, reached := bufio.NewReader(io.LimitReader(file, maxTapeBytes)), store.Tape{ID: head.ID}
	for reached.Lines < head.Lines && ctx.Err() == nil {
		number := reached.Lines + 1
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return damaged("it is cut short at line %d of %d", number, head.Lines)
		} else if err != nil {
			return err
		}
		var e entry
		text := bytes.TrimSuffix(line[min(entryOffset, len(line)):], []byte(afterEntry))
		if !bytes.Equal(line, k.extend(&reached, text)) || json.Unmarshal(text, &e) != nil {
			return damaged("line %d of %d is not the one that was written", number, head.Lines)
		}
		visit(number, e)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case reached.Hash != head.Hash:
		return damaged("line %d is not the last one that was written", head.Lines)
	case size > head.Bytes:
		return damaged("something has been added after line %d, which was its last", head.Lines)
	}
	return nil
}
