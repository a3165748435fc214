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
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/unixsock"
)

const (
	lifeCheck  = 25 * time.Millisecond // between looks at whether a sandbox that has not dialled still lives
	logLines   = 8                     // of the log, in the reason for a death
	logWidth   = 400
	logBytes   = 64 << 10
	nearlyFull = 1 << 20 // free bytes
)

// Connect listens only while it waits, so no stale connection can queue up. The agent keeps dialling.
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
	alive := func() (bool, error) {
		running, err := in.running()
		if err == nil && !running {
			err = provider.ErrGone
		}
		return running, err
	}
	folder, err := os.Open(in.path(linkFolder))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// Callers take turns at the socket's name.
	if err := poll(ctx, func() (bool, error) {
		if _, err := alive(); err != nil {
			return false, err
		}
		return unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil, nil
	}); err != nil {
		return nil, err
	}
	listener, err := unixsock.Listen(filepath.Join(folder.Name(), linkSocket))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	for ctx.Err() == nil {
		if err := listener.SetDeadline(time.Now().Add(lifeCheck)); err != nil {
			return nil, err
		}
		if conn, err := listener.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		if _, err := alive(); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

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
