package link

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
)

// maxMessage bounds a request or a reply. It leaves room for the longest
// argument list that Linux accepts.
const maxMessage = 4 << 20

// maxAgentsRequest has room for a repo's file. The server may hold [maxCalls] of them for each sandbox.
const maxAgentsRequest = 128 << 10

// Call names a call and fixes the types of its request and reply.
type Call[Request, Reply any] string

// None is the request or reply of a call that needs none.
type None struct{}

// Mux holds the calls that one end answers. Fill it before the handshake.
type Mux map[string]handler

type handler func(context.Context, *Stream)

// RemoteError is the other end's refusal of a call, in its own words.
type RemoteError string

func (e RemoteError) Error() string { return string(e) }

type envelope[Reply any] struct {
	Reply Reply  `json:"reply"`
	Error string `json:"error,omitempty"`
}

// Do makes the call and waits for its reply.
func (c Call[Request, Reply]) Do(ctx context.Context, conn *Conn, request Request) (Reply, error) {
	reply, stream, err := c.Open(ctx, conn, request)
	if err == nil {
		_ = stream.Close()
	}
	return reply, err
}

// Open makes the call and returns its reply with the stream that follows it.
// The stream is closed when ctx ends. An error is ctx's, a [RemoteError] or
// wraps [ErrDropped].
func (c Call[Request, Reply]) Open(ctx context.Context, conn *Conn, request Request) (Reply, *Stream, error) {
	type outcome struct {
		reply  Reply
		stream *Stream
		err    error
	}
	// SSH waits for the peer with no deadline, and the peer may be stuck.
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		o.stream, o.err = c.exchange(ctx, conn, request, &o.reply)
		done <- o
	}()
	var zero Reply
	select {
	case o := <-done:
		if o.err != nil && ctx.Err() != nil {
			return zero, nil, context.Cause(ctx)
		}
		return o.reply, o.stream, o.err
	case <-ctx.Done():
		return zero, nil, context.Cause(ctx)
	}
}

func (c Call[Request, Reply]) exchange(ctx context.Context, conn *Conn, request Request, reply *Reply) (*Stream, error) {
	channel, requests, err := conn.ssh.OpenChannel(string(c), nil)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, RemoteError(fmt.Sprintf("%s: %s", c, refusal.Message))
	} else if err != nil {
		return nil, ErrDropped
	}
	stream := conn.newStream(channel, requests)
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	context.AfterFunc(stream.ctx, func() { stop() })

	var answer envelope[Reply]
	// A peer that refuses a request unread ends the call, which fails the write. Its reason is there to be read.
	if err = writeMessage(stream, request); err == nil || errors.Is(err, ErrDropped) {
		err = readMessage(stream, &answer, maxMessage)
	}
	if err == nil && answer.Error != "" {
		err = RemoteError(answer.Error)
	}
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	*reply = answer.Reply
	return stream, nil
}

// Handle answers the call with serve, whose context ends when the caller gives up.
func (c Call[Request, Reply]) Handle(mux Mux, serve func(context.Context, Request) (Reply, error)) {
	c.HandleStream(mux, func(ctx context.Context, request Request, accept func(Reply) *Stream) error {
		reply, err := serve(ctx, request)
		if err == nil {
			accept(reply)
		}
		return err
	})
}

// HandleStream answers a call that goes on as a stream. serve either returns an
// error, which the caller gets, or calls accept once and uses the stream until
// it returns. After accept, its error goes nowhere.
func (c Call[Request, Reply]) HandleStream(mux Mux, serve func(ctx context.Context, request Request, accept func(Reply) *Stream) error) {
	mux[string(c)] = func(ctx context.Context, stream *Stream) {
		var request Request
		accepted := false
		err := readMessage(stream, &request, stream.conn.maxRequest)
		if err == nil {
			err = serve(ctx, request, func(reply Reply) *Stream {
				accepted = true
				// A dropped link shows again on the stream's next use.
				if err := writeMessage(stream, envelope[Reply]{Reply: reply}); err != nil {
					_ = writeMessage(stream, envelope[Reply]{Error: err.Error()})
				}
				return stream
			})
		}
		if err != nil && !accepted {
			_ = writeMessage(stream, envelope[Reply]{Error: cmp.Or(err.Error(), "refused")})
		}
	}
}

// A message is JSON after its length in four bytes.
func writeMessage(w io.Writer, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > maxMessage {
		return tooLong(len(body), maxMessage)
	}
	if _, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)); err != nil {
		return ErrDropped
	}
	return nil
}

func readMessage(r io.Reader, message any, limit int) error {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return ErrDropped
	}
	if int(length) > limit {
		return tooLong(int(length), limit)
	}
	// Memory grows with what arrives, not with what the peer announced.
	body, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err != nil || len(body) < int(length) {
		return ErrDropped
	}
	if err := json.Unmarshal(body, message); err != nil {
		return RemoteError("malformed message: " + err.Error())
	}
	return nil
}

func tooLong(length, limit int) error {
	return RemoteError(fmt.Sprintf("a message of %d bytes is over the limit of %d", length, limit))
}
