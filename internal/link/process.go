package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hangar/hangar/internal/limit"
)

// Command is a process to run as the sandbox's user. Set Args or Script; with
// neither it is the user's shell.
type Command struct {
	Args    Args          `json:"args,omitempty"`    // run as given, with no shell
	Script  string        `json:"script,omitempty"`  // run by the shell, stopping at the first failure
	Dir     string        `json:"dir,omitempty"`     // absolute, or relative to Config.Dir
	Env     []string      `json:"env,omitempty"`     // NAME=value, over the sandbox's own
	TTY     *Window       `json:"tty,omitempty"`     // run on a terminal of this size
	Timeout time.Duration `json:"timeout,omitempty"` // then it and all that it started are killed
	// NoHangUp lets it run on if the call ends first. Its input then ends, and nobody reads its output.
	NoHangUp bool `json:"no_hang_up,omitempty"`
	// Root runs it as root. The agent refuses unless its sandbox was made to build an image.
	Root bool `json:"root,omitempty"`
}

// Args is an argument list that keeps its exact bytes, which JSON strings do not.
type Args []string

// MarshalJSON writes each argument in base64.
func (a Args) MarshalJSON() ([]byte, error) {
	raw := make([][]byte, len(a))
	for i, arg := range a {
		raw[i] = []byte(arg)
	}
	return json.Marshal(raw)
}

// UnmarshalJSON reverses MarshalJSON.
func (a *Args) UnmarshalJSON(data []byte) error {
	var raw [][]byte
	err := json.Unmarshal(data, &raw)
	*a = make(Args, len(raw))
	for i, arg := range raw {
		(*a)[i] = string(arg)
	}
	return err
}

// Window is a terminal's size in characters.
type Window struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Exit is how a command ended. Code follows the shell: 126 when it cannot be
// run, 127 when it is not found, 128+n for signal n.
type Exit struct {
	Code     int  `json:"code"`
	TimedOut bool `json:"timed_out,omitempty"`
	// Signal is the one that ended it, if one did, without "SIG".
	Signal string `json:"signal,omitempty"`
}

// Run runs command to its end. A nil stdin is empty and a nil writer discards.
// If stdin or a writer fails, the command is hung up on and Run returns that error.
func (c *Conn) Run(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	return run(ctx, c, Exec, command, stdin, stdout, stderr)
}

// run is Run for any call whose stream behaves as that of [Exec].
func run[In any](ctx context.Context, c *Conn, call Call[In, None], request In, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	_, stream, err := call.Open(ctx, c, request)
	if err != nil {
		return Exit{}, err
	}
	go func() {
		if stdin != nil {
			// A command may end without reading its input; that is no failure.
			if _, err := io.Copy(stream, stdin); err != nil && stream.ctx.Err() == nil && err != io.EOF { //nolint:errorlint // SSH returns it bare
				cancel(err)
				return
			}
		}
		_ = stream.CloseWrite()
	}()
	exit, err := Wait(stream, stdout, stderr)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return exit, err
}

// ErrTooLong is what Output returns for a command that prints too much.
var ErrTooLong = errors.New("the command printed too much")

// Output is Run for a command with no input, and returns up to size bytes that it prints.
func (c *Conn) Output(ctx context.Context, command Command, size int) ([]byte, Exit, error) {
	var out bytes.Buffer
	exit, err := c.Run(ctx, command, nil, limit.Writer(&out, int64(size), ErrTooLong), nil)
	return out.Bytes(), exit, err
}

// Wait copies the output of an [Exec] stream until the command ends, and closes
// the stream. A link that drops first gives [ErrDropped], never an exit status.
func Wait(stream *Stream, stdout, stderr io.Writer) (Exit, error) {
	defer stream.Close()
	var lanes sync.WaitGroup
	failures := make(chan error, 2)
	drain := func(to io.Writer, from io.Reader) {
		if to == nil {
			to = io.Discard
		}
		if _, err := io.Copy(to, from); err != nil {
			failures <- err
			_ = stream.Close()
		}
	}
	lanes.Go(func() { drain(stderr, stream.Stderr()) })
	drain(stdout, stream)
	lanes.Wait()
	if len(failures) > 0 {
		return Exit{}, <-failures
	}
	for notice := range stream.Notices() {
		if notice.Exit != nil {
			return *notice.Exit, nil
		}
	}
	return Exit{}, ErrDropped
}
