// Package logfile keeps a process's output in two files of bounded size. Readers
// follow the files rather than the writer, so none of them can hold it up.
package logfile

import (
	"context"
	"io"
	"os"
	"syscall"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/monitor"
	"github.com/hangar/hangar/internal/redact"
)

const chunkSize = 32 << 10

// Log is a file of the user's, and its predecessor with ".1" added to the name.
// It is safe for concurrent use.
type Log struct {
	user  account.Account
	path  string
	limit int64

	mu                monitor.Mutex // guards the rest
	previous, current part
	masker            io.WriteCloser // what output goes through, or nil
	midLine           bool
	failure           error // of the last Write
}

// part is one file's stretch of all that was ever logged. It is read through
// the descriptor that wrote it, whatever has become of its name.
type part struct {
	file       *os.File
	start, end int64
}

// New returns a log that is rotated at limit bytes. The first Write creates it.
func New(user account.Account, path string, limit int64) *Log {
	return &Log{user: user, path: path, limit: limit}
}

// Path is the name of the current file.
func (l *Log) Path() string { return l.path }

// Mask keeps a redactor's secrets out of what is written from now on. nil changes nothing.
func (l *Log) Mask(secrets *redact.Redactor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if secrets != nil {
		l.flush()
		l.masker = secrets.Writer(writerFunc(l.write))
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Write appends p. After a failure, such as a full disk, the next Write tries afresh.
func (l *Log) Write(p []byte) (n int, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masker != nil {
		n, l.failure = l.masker.Write(p)
	} else {
		n, l.failure = l.write(p)
	}
	return n, l.failure
}

// Flush appends what was held back because it could have been the start of a secret.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
}

func (l *Log) flush() {
	if l.masker != nil {
		_ = l.masker.Close() // it can be written to again
	}
}

// Failure returns why the last Write was lost, if it was.
func (l *Log) Failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Note appends a line of its own, even after output that did not end its last.
func (l *Log) Note(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flush(); l.midLine {
		line = "\n" + line
	}
	_, _ = l.write([]byte(line + "\n"))
}

func (l *Log) write(p []byte) (int, error) {
	if !l.current.intact() {
		if err := l.open(); err != nil {
			return 0, err
		}
	}
	if size := l.current.end - l.current.start; size > 0 && size+int64(len(p)) > l.limit {
		if err := l.rotate(); err != nil {
			return 0, err
		}
	}
	n, err := l.current.file.Write(p)
	if n > 0 {
		l.current.end += int64(n)
		l.midLine = p[n-1] != '\n'
	}
	l.mu.Notify()
	return n, err
}

// intact reports whether the file is open, and the user has neither removed nor emptied it.
func (p part) intact() bool {
	info, err := p.file.Stat()
	return err == nil && info.Size() == p.end-p.start && info.Sys().(*syscall.Stat_t).Nlink > 0
}

func (l *Log) open() error {
	file, err := l.user.Open(l.path, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	size, _ := file.Seek(0, io.SeekEnd) // a plain file always can
	_ = l.previous.file.Close()
	_ = l.current.file.Close()
	end := l.current.end
	l.previous, l.current = part{nil, end, end}, part{file, end, end + size}
	return nil
}

func (l *Log) rotate() error {
	err := l.user.Do(func() error { return os.Rename(l.path, l.path+".1") })
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	full := l.current
	l.current.file = nil // so that it stays open
	err = l.open()
	if err != nil {
		_ = full.file.Close()
		return err
	}
	l.previous = full
	return nil
}

// Tail copies the last lines to w, counting an unfinished one. With follow it
// goes on until ctx ends; a reader that falls behind both files skips ahead.
func (l *Log) Tail(ctx context.Context, w io.Writer, lines int, follow bool) error {
	buffer := make([]byte, chunkSize)
	offset, end := l.lastLines(lines, buffer)
	for ctx.Err() == nil && (follow || offset < end) {
		chunk, next := l.read(offset, buffer)
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		if offset = next; follow {
			l.mu.Until(ctx, func() bool { return offset < l.current.end })
		}
	}
	return nil
}

// read returns what is kept at or after offset, and the offset that follows it.
func (l *Log) read(offset int64, buffer []byte) (chunk []byte, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offset = max(offset, l.previous.start)
	from := l.current
	if offset < l.previous.end {
		from = l.previous
	}
	buffer = buffer[:min(int64(len(buffer)), from.end-offset)]
	// What the user has cut from the file is passed over.
	n, _ := from.file.ReadAt(buffer, offset-from.start)
	return buffer[:n], offset + int64(len(buffer))
}

// lastLines returns the offsets between which they lie.
func (l *Log) lastLines(lines int, buffer []byte) (start, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end = l.current.end
	if lines <= 0 {
		return end, end
	}
	for _, p := range []part{l.current, l.previous} {
		for stop := p.end; stop > p.start; stop -= chunkSize {
			at := max(p.start, stop-chunkSize)
			n, _ := p.file.ReadAt(buffer[:stop-at], at-p.start)
			for i := n - 1; i >= 0; i-- {
				if after := at + int64(i) + 1; buffer[i] == '\n' && after < end {
					if lines--; lines == 0 {
						return after, end
					}
				}
			}
		}
	}
	return l.previous.start, end
}
