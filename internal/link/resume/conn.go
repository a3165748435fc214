// Package resume is a byte stream that outlives the unix socket under it. gVisor closes
// a sandbox's sockets at a checkpoint, and that must not hang up on what runs there.
//
// The listening end listens for as long as its stream lasts. After a break the other end
// dials again, each says how many bytes it has received, and each sends the rest once more.
// So nothing is timed: if nobody listens, or the listener has no stream, the stream is over.
// And nothing is framed or acknowledged: a break loses only what the socket held.
package resume

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// rejoin waits for a socket to take the place of a broken one. It tells the peer
// how many bytes have arrived here, and returns how many have arrived there.
type rejoin func(ctx context.Context, received uint64) (net.Conn, uint64, error)

// conn is either end of a stream. It has no deadlines.
type conn struct {
	rejoin        rejoin
	local, remote net.Addr
	life          context.Context // its cause is why the stream ended
	cancel        context.CancelCauseFunc
	release       func() // so that the peer finds nobody to resume with

	reading  sync.Mutex
	received uint64

	writing sync.Mutex
	sent    history

	mending sync.Mutex
	socket  *socket // changed under all three locks, so read under any
}

// socket is closed when it breaks, or with the stream.
type socket struct {
	net.Conn
	detach func() bool
	failed bool // a write did; under conn.writing
}

func newConn(first net.Conn, rejoin rejoin, release func()) *conn {
	c := &conn{rejoin: rejoin, release: sync.OnceFunc(release), local: first.LocalAddr(), remote: first.RemoteAddr()}
	c.life, c.cancel = context.WithCancelCause(context.Background())
	c.use(first)
	return c
}

func (c *conn) use(raw net.Conn) {
	if unix, ok := raw.(interface{ SetWriteBuffer(int) error }); ok {
		_ = unix.SetWriteBuffer(socketBuffer) // at worst, a break under load ends the stream
	}
	c.socket = &socket{Conn: raw, detach: context.AfterFunc(c.life, func() { _ = raw.Close() })}
}

func (c *conn) Read(p []byte) (int, error) {
	for c.life.Err() == nil {
		c.reading.Lock()
		socket := c.socket
		n, err := socket.Read(p)
		c.received += uint64(n)
		c.reading.Unlock()
		if n > 0 || err == nil {
			return n, nil
		}
		c.mend(socket)
	}
	return 0, context.Cause(c.life)
}

func (c *conn) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		piece := p[written:min(len(p), written+maxPiece)]
		c.writing.Lock()
		if c.socket.failed {
			piece = nil // or each break in a row would add to what the history must hold
		}
		c.sent.add(piece)
		c.sendAndUnlock(piece)
		if c.life.Err() != nil {
			return written, context.Cause(c.life)
		}
		written += len(piece)
	}
	return written, nil
}

// sendAndUnlock need not try again: data is in the history, from which mend sends it.
func (c *conn) sendAndUnlock(data []byte) {
	socket := c.socket
	_, err := socket.Write(data)
	failed := socket.failed || err != nil
	socket.failed = failed
	c.writing.Unlock()
	if failed {
		c.mend(socket)
	}
}

// mend returns once broken has been replaced, or the stream has ended.
func (c *conn) mend(broken *socket) {
	c.mending.Lock()
	defer c.mending.Unlock()
	if c.socket != broken || !broken.detach() {
		return
	}
	_ = broken.Close() // which frees the other two locks
	c.reading.Lock()
	defer c.reading.Unlock()
	c.writing.Lock()
	raw, arrived, err := c.rejoin(c.life, c.received)
	var lost []byte
	if err == nil {
		c.use(raw)
		lost, err = c.sent.since(arrived)
	}
	if err != nil {
		c.end(err)
		c.writing.Unlock()
		return
	}
	// The peer may have as much to send, so this end must be free to read meanwhile.
	go c.sendAndUnlock(lost)
}

func (c *conn) end(why error) {
	c.release()
	c.cancel(why)
}

func (c *conn) Close() error {
	c.end(net.ErrClosed)
	return nil
}

func (c *conn) LocalAddr() net.Addr            { return c.local }
func (c *conn) RemoteAddr() net.Addr           { return c.remote }
func (*conn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*conn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
