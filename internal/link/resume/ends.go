package resume

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"net"
	"strings"
)

// Each socket begins with the dialler's count of bytes received, which the listener answers
// with its own. In place of a count either may say noStream. A dialler that does so begins
// a stream, and awaits no answer.
const noStream uint64 = math.MaxUint64

// An agent from before link.Version 2 begins with SSH's banner, and cannot resume.
const banner = "SSH-2.0-"

// Dial begins a stream on a socket from dial, which it calls again after each break.
// The listener learns that the stream was closed from the next Dial, or from its own Accept's error.
func Dial(dial func() (net.Conn, error)) (net.Conn, error) {
	first, err := dial()
	if err != nil {
		return nil, err
	}
	say(first, noStream)
	return newConn(first, func(ctx context.Context, received uint64) (net.Conn, uint64, error) {
		for ctx.Err() == nil {
			raw, err := dial()
			if err != nil {
				return nil, 0, err
			}
			say(raw, received)
			arrived, err := hear(ctx, raw)
			if err == nil && arrived != noStream {
				return raw, arrived, nil
			}
			_ = raw.Close()
			if err == nil {
				break
			}
		}
		return nil, 0, io.EOF
	}, func() {}), nil
}

// Accept waits for a peer to begin a stream, and tells any that would resume one that it is over.
// It takes over listener, which has one peer, and closes it when the stream or the wait ends.
func Accept(ctx context.Context, listener net.Listener) (net.Conn, error) {
	release := func() { _ = listener.Close() }
	defer context.AfterFunc(ctx, release)()
	for {
		raw, arrived, err := greeted(ctx, listener)
		if err != nil {
			release()
			return nil, err
		}
		switch arrived {
		case noStream:
			return newConn(raw, rejoinAt(listener), release), nil
		case binary.BigEndian.Uint64([]byte(banner)):
			release()
			return plainConn{raw, io.MultiReader(strings.NewReader(banner), raw)}, nil
		}
		say(raw, noStream)
		_ = raw.Close()
	}
}

// plainConn is a socket with its first bytes put back.
type plainConn struct {
	net.Conn
	whole io.Reader
}

func (c plainConn) Read(p []byte) (int, error) { return c.whole.Read(p) }

func rejoinAt(listener net.Listener) rejoin {
	return func(ctx context.Context, received uint64) (net.Conn, uint64, error) {
		raw, arrived, err := greeted(ctx, listener)
		if err != nil {
			return nil, 0, err
		}
		if arrived == noStream {
			_ = raw.Close()
			return nil, 0, io.EOF
		}
		say(raw, received)
		return raw, arrived, nil
	}
}

// greeted returns the next socket on which the peer gets as far as its count.
func greeted(ctx context.Context, listener net.Listener) (net.Conn, uint64, error) {
	for {
		raw, err := listener.Accept()
		if ctx.Err() != nil && err != nil {
			return nil, 0, context.Cause(ctx)
		} else if err != nil {
			return nil, 0, err
		}
		if arrived, err := hear(ctx, raw); err == nil {
			return raw, arrived, nil
		}
		_ = raw.Close()
	}
}

// say leaves a broken socket for the next read to find.
func say(raw net.Conn, count uint64) { _ = binary.Write(raw, binary.BigEndian, count) }

func hear(ctx context.Context, raw net.Conn) (count uint64, _ error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	err := binary.Read(raw, binary.BigEndian, &count)
	return count, err
}
