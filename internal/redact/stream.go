package redact

import (
	"io"
	"slices"
)

type writer struct {
	matcher *matcher
	to      io.Writer
	held    []byte
	covered int // how much of held is under a mask that has been written
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	if err := w.release(w.matcher.undecided(w.held)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.release(len(w.held)) }

// release writes out the first n bytes held, in which no secret can yet begin
// that is not already whole.
func (w *writer) release(n int) error {
	var out []byte
	done := w.covered
	for _, secret := range slices.SortedFunc(w.matcher.occurrences(w.held), func(a, b span) int { return a.start - b.start }) {
		if secret.start >= n {
			break
		}
		if secret.start >= done {
			out = append(append(out, w.held[done:secret.start]...), Mask...)
		}
		done = max(done, secret.end)
	}
	out = append(out, w.held[min(done, n):n]...)
	w.held, w.covered = slices.Delete(w.held, 0, n), max(0, done-n)
	if len(out) == 0 {
		return nil
	}
	_, err := w.to.Write(out)
	return err
}

// Detector notices a secret in what is written to it, however the writes split
// it. It makes one pass, whatever the number of secrets. It is not safe for
// concurrent use.
type Detector struct {
	matcher *matcher
	tail    []byte // the last bytes written, in which a secret may have begun
	found   bool
}

// Write never fails.
func (d *Detector) Write(p []byte) (int, error) {
	if d.found {
		return len(p), nil
	}
	reach := d.matcher.longest
	d.tail = append(d.tail, p[:min(reach, len(p))]...)
	d.found = d.matcher.occursIn(d.tail) || len(p) > reach && d.matcher.occursIn(p)
	last := d.tail
	if len(p) > reach {
		last = p
	}
	d.tail = append(d.tail[:0], last[max(0, len(last)-reach):]...)
	return len(p), nil
}

// Found reports whether a secret has been written since the last Reset.
func (d *Detector) Found() bool { return d.found }

// Reset readies d for another file.
func (d *Detector) Reset() { d.tail, d.found = d.tail[:0], false }
