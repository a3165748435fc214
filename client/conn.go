package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/coder/websocket"

	"github.com/hangar/hangar/internal/frame"
)

// ErrLost means that the connection to the server ended before the answer did.
var ErrLost = errors.New("the connection to the server was lost")

func lost(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w (%w)", ErrLost, cause)
}

// Conn is a stream of bytes to and from something in a sandbox. Keep reading
// it: writes stall while output is left unread.
type Conn struct {
	frames  *frame.Conn
	output  *io.PipeReader
	unacked chan struct{}

	done chan struct{} // closed once exit or err is set
	exit []byte
	err  error
}

// Dial connects to a TCP port on the sandbox's loopback. The connection lasts
// no longer than ctx.
func (c *Client) Dial(ctx context.Context, ref string, port uint16) (*Conn, error) {
	return c.open(ctx, sandboxPath(ref, fmt.Sprintf("/ports/%d", port)), nil, io.Discard)
}

// open returns once the far end is there. A command, if any, is sent first.
func (c *Client) open(ctx context.Context, path string, command *Command, stderr io.Writer) (*Conn, error) {
	//nolint:bodyclose // the library owns the body
	ws, response, err := websocket.Dial(ctx, c.base+path, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()})
	if response != nil && response.StatusCode >= http.StatusBadRequest {
		return nil, readProblem(response)
	} else if err != nil {
		return nil, err
	}
	stderr = cmp.Or(stderr, io.Discard)
	output, stdout := io.Pipe()
	conn := &Conn{frames: frame.New(ctx, ws), output: output, unacked: make(chan struct{}, frame.Window), done: make(chan struct{})}
	if command != nil {
		if err := conn.frames.SendJSON(frame.Start, command); err != nil {
			_ = conn.Close()
			return nil, lost(ctx, err)
		}
	}
	if err := conn.receive(ctx, frame.Opened, stdout, stderr); err != nil {
		_ = conn.Close()
		return nil, err
	}
	go func() {
		// While it waits for its output to be read, nothing else would notice the end of ctx.
		defer context.AfterFunc(ctx, func() { stdout.CloseWithError(context.Cause(ctx)) })()
		conn.err = conn.receive(ctx, frame.Exit, stdout, stderr)
		close(conn.done)
		_ = conn.frames.Close()
		stdout.CloseWithError(conn.err)
	}()
	return conn, nil
}

// receive handles messages up to one of type last.
func (c *Conn) receive(ctx context.Context, last frame.Type, stdout io.WriteCloser, stderr io.Writer) error {
	for {
		kind, payload, err := c.frames.Read()
		if err != nil {
			return lost(ctx, err)
		}
		switch kind {
		case frame.Data:
			_, err = stdout.Write(payload)
		case frame.Stderr:
			_, err = stderr.Write(payload)
		case frame.EOF:
			err = stdout.Close()
		case frame.Ack:
			select {
			case <-c.unacked:
			default:
			}
		case last:
			c.exit = payload
			return nil
		case frame.Problem:
			var problem Problem
			if err := json.Unmarshal(payload, &problem); err != nil {
				return err
			}
			return &problem
		}
		if err != nil {
			return err
		}
	}
}

func (c *Conn) Read(p []byte) (int, error) { return c.output.Read(p) }

func (c *Conn) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, frame.MaxData) {
		select {
		case c.unacked <- struct{}{}:
		case <-c.done:
			return written, io.ErrClosedPipe
		}
		if err := c.frames.Send(frame.Data, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// CloseWrite sends end of file.
func (c *Conn) CloseWrite() error { return c.frames.Send(frame.EOF, nil) }

// Close drops the stream in both directions.
func (c *Conn) Close() error {
	_ = c.frames.Close() // fails only when it is closed already
	return c.output.Close()
}
