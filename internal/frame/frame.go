// Package frame carries one command or one TCP connection over a WebSocket,
// between the client and the server.
//
// Each message is binary, and its first byte is a [Type]. The client may have
// [Window] Data messages unacknowledged, so that a signal is never stuck behind
// input that the command does not read.
package frame

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/coder/websocket"
)

// Type is a message's first byte.
type Type byte

// The types, and who sends them.
const (
	Data    Type = iota // both: input, or output
	Stderr              // server: a command's standard error, and hangar's progress
	EOF                 // both: no more Data
	Ack                 // server: one Data message was taken
	Start               // client, first: the command as JSON
	Opened              // server: the command has started, or the port has answered
	Notice              // client: a signal or a new size as JSON
	Exit                // server, last: how the command ended as JSON
	Problem             // server, last: hangar's own failure as JSON
)

// The limits of the protocol.
const (
	Window     = 32       // Data messages
	MaxData    = 32 << 10 // bytes in one Data or Stderr message
	maxMessage = 4 << 20  // leaves room for the longest argument list
)

// Conn is one end. One goroutine may Read while any number send.
type Conn struct {
	ctx context.Context
	ws  *websocket.Conn
}

// New takes over ws until ctx ends.
func New(ctx context.Context, ws *websocket.Conn) *Conn {
	ws.SetReadLimit(maxMessage)
	return &Conn{ctx: ctx, ws: ws}
}

// Read returns the next message.
func (c *Conn) Read() (Type, []byte, error) {
	_, message, err := c.ws.Read(c.ctx)
	if err != nil {
		return 0, nil, err
	}
	if len(message) == 0 {
		return 0, nil, errors.New("a message with no type")
	}
	return Type(message[0]), message[1:], nil
}

// Send writes one message.
func (c *Conn) Send(t Type, payload []byte) error {
	return c.ws.Write(c.ctx, websocket.MessageBinary, append([]byte{byte(t)}, payload...))
}

// SendJSON writes one message that holds value.
func (c *Conn) SendJSON(t Type, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Send(t, payload)
}

// Writer sends each write as a message of type t.
func (c *Conn) Writer(t Type) io.Writer { return writer{c, t} }

type writer struct {
	conn *Conn
	t    Type
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.conn.Send(w.t, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close drops the connection at once.
func (c *Conn) Close() error { return c.ws.CloseNow() }
