package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link/resume"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/unixsock"
)

const (
	lifeCheck  = 25 * time.Millisecond // at most, between looks at whether a sandbox that has not dialled still lives
	logLines   = 8                     // of the log, in the reason for a death
	logWidth   = 400
	logBytes   = 64 << 10
	nearlyFull = 1 << 20 // free bytes
)

// Connect returns a stream that outlasts a checkpoint. The agent keeps dialling, and holds one link at a time.
func (p *Provider) Connect(ctx context.Context, id string) (net.Conn, error) {
	in, ok := p.instance(id)
	if !ok {
		return nil, provider.ErrGone
	}
	conn, err := accept(ctx, in)
	if err == nil {
		return conn, nil
	}
	if running, unknown := in.running(); !running && unknown == nil {
		return nil, in.whyGone()
	}
	return nil, err
}

func accept(ctx context.Context, in instance) (net.Conn, error) {
	folder, err := os.Open(in.path(linkFolder))
	if err != nil {
		return nil, err
	}
	l := &linkListener{in: in, folder: folder}
	// Links take turns at the socket's name.
	err = poll(ctx, func() (bool, error) {
		if err := l.alive(); err != nil {
			return false, err
		}
		return tryLock(folder, unix.LOCK_EX)
	})
	if err == nil {
		l.UnixListener, err = unixsock.Listen(filepath.Join(folder.Name(), linkSocket))
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return resume.Accept(ctx, l)
}

// linkListener waits for an agent for as long as its sandbox lives.
type linkListener struct {
	*net.UnixListener
	in     instance
	folder *os.File // locked
}

func (l *linkListener) alive() error {
	running, err := l.in.running()
	if err == nil && !running {
		return provider.ErrGone
	}
	return err
}

func (l *linkListener) Accept() (net.Conn, error) {
	for pause := time.Millisecond; ; pause = min(pause*3/2, lifeCheck) {
		if err := l.SetDeadline(time.Now().Add(pause)); err != nil {
			return nil, err
		}
		if conn, err := l.UnixListener.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		if err := l.alive(); err != nil {
			return nil, err
		}
	}
}

func (l *linkListener) Close() error { return errors.Join(l.UnixListener.Close(), l.folder.Close()) }

// whyGone wraps ErrGone with what can be told from the sandbox's remains.
func (in instance) whyGone() error {
	if ranOutOfMemory(in) {
		return fault.Failed.Errorf("%w: it ran out of memory", provider.ErrGone).
			Hint("Raise resources.memory_gb in its environment, or run less at once.")
	}
	var disk unix.Statfs_t
	if unix.Statfs(string(in), &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < nearlyFull {
		return fmt.Errorf("%w: %w", provider.ErrGone, unix.ENOSPC)
	}
	if words := lastWords(in.path(logFile)); words != "" {
		return fmt.Errorf("%w; its log ends:\n%s", provider.ErrGone, words)
	}
	return provider.ErrGone
}

// lastWords returns the end of a log, or the start of a Go panic there, fit for a terminal.
func lastWords(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-logBytes, io.SeekEnd) // a shorter log is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, logBytes))
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	first := max(0, len(lines)-logLines)
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			first = i
			break
		}
	}
	lines = lines[first:min(len(lines), first+logLines)]
	for i, line := range lines {
		lines[i] = plain.Cut(plain.Line(line), logWidth)
	}
	return strings.Join(lines, "\n")
}
