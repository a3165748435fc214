package git

import (
	"bufio"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/hangar/hangar/internal/fault"
)

// pipeBuffer is on both ends of a pipe, where each read or write switches goroutines.
const pipeBuffer = 128 << 10

var errAbandoned = errors.New("the reader has stopped")

// Pipe runs produce and consume together, and returns the error of whichever
// failed first.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(w, pipeBuffer)
		err := produce(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		produced <- err
		_ = w.CloseWithError(err)
	}()
	err := consume(bufio.NewReaderSize(r, pipeBuffer))
	if err == nil {
		_, _ = io.Copy(io.Discard, r) // padding; the producer's error comes below
		return <-produced
	}
	select {
	case cause := <-produced:
		if cause != nil {
			return cause
		}
	default:
		_ = r.CloseWithError(errAbandoned)
		<-produced
	}
	return err
}

// LimitWriter fails, naming what is being written, once more than limit bytes are.
func LimitWriter(to io.Writer, limit int64, what string) io.Writer {
	return &limited{to: to, limit: limit, what: what}
}

type limited struct {
	to             io.Writer
	written, limit int64
	what           string
}

func (l *limited) Write(p []byte) (int, error) {
	if l.written += int64(len(p)); l.written > l.limit {
		return 0, TooLarge(l.what, l.limit)
	}
	return l.to.Write(p)
}

// TooLarge is the error for something past its limit.
func TooLarge(what string, limit int64) *fault.Error {
	return fault.Invalid.Errorf("%s is over the limit of %s", what, humanize.IBytes(uint64(limit))).
		Hint("Remove large files, or list them in .gitignore.")
}

// recorder remembers why a write failed, since git only sees a broken pipe.
type recorder struct {
	to  io.Writer
	err error
}

func (r *recorder) Write(p []byte) (n int, err error) {
	n, r.err = r.to.Write(p)
	return n, r.err
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxStderr):]
	return len(p), nil
}
