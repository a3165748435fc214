// Package link is the protocol between the server and the agent in a sandbox.
//
// A provider yields one byte stream, and the protocol on it is SSH. The agent
// is the SSH server, whoever dialled, and holds only hangar's public key.
// Either end makes calls: a call is a channel named after it, which carries one
// request, one reply and then, for some calls, a stream of bytes.
//
// The server knows a sandbox by its link, never by what the sandbox says, and
// treats all that arrives as untrusted.
package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/time/rate"
)

// The calls that one peer can have in progress at this end, and how many of them begin in a second.
const maxCalls, maxPerSecond = 1024, 2000

// ErrDropped means that the link ended before a call did.
var ErrDropped = errors.New("the link to the sandbox dropped")

// Conn is one end of a link.
type Conn struct {
	ssh  ssh.Conn
	done chan struct{}
	// patience is how long the peer has to acknowledge that a call has ended.
	patience time.Duration
	// maxRequest bounds those of the peer.
	maxRequest int
	layout     Layout
}

// Pinned is a stream on which others could answer. [Connect] takes only the agent that holds this key.
type Pinned struct {
	net.Conn
	Agent ssh.PublicKey
}

// Connect runs the server's end of the handshake on raw, which it takes over,
// and answers the agent's calls from mux.
func Connect(ctx context.Context, raw net.Conn, key ssh.Signer, mux Mux) (*Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	// Unless it names a key, the provider has already established whose stream this is.
	config := &ssh.ClientConfig{User: "hangar", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	if pinned, ok := raw.(Pinned); ok {
		config.HostKeyCallback = ssh.FixedHostKey(pinned.Agent)
	}
	conn, calls, requests, err := ssh.NewClientConn(raw, "", config)
	if err != nil {
		return nil, fmt.Errorf("link handshake: %w", err)
	}
	return serve(conn, calls, requests, mux, maxAgentsRequest), nil
}

// Accept runs the agent's end of the handshake on raw, which it takes over,
// admits only the holder of authorized, and answers its calls from mux.
func Accept(ctx context.Context, raw net.Conn, host ssh.Signer, authorized ssh.PublicKey, mux Mux) (*Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), authorized.Marshal()) {
				return nil, errors.New("not hangar's key")
			}
			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(host)
	conn, calls, requests, err := ssh.NewServerConn(raw, config)
	if err != nil {
		return nil, fmt.Errorf("link handshake: %w", err)
	}
	return serve(conn, calls, requests, mux, maxMessage), nil
}

func serve(conn ssh.Conn, calls <-chan ssh.NewChannel, requests <-chan *ssh.Request, mux Mux, maxRequest int) *Conn {
	c := &Conn{ssh: conn, done: make(chan struct{}), patience: 30 * time.Second, maxRequest: maxRequest}
	go ssh.DiscardRequests(requests)
	go func() {
		defer close(c.done)
		slots, pace := make(chan struct{}, maxCalls), rate.NewLimiter(maxPerSecond, maxPerSecond)
		for call := range calls {
			handle, known := mux[call.ChannelType()]
			if !known {
				_ = call.Reject(ssh.UnknownChannelType, "this end does not know the call")
				continue
			}
			select {
			case slots <- struct{}{}:
				go func() {
					defer func() { <-slots }()
					time.Sleep(pace.Reserve().Delay()) // which the slots keep short
					c.answer(call, handle)
				}()
			default:
				_ = call.Reject(ssh.ResourceShortage, fmt.Sprintf("more than %d calls at once", maxCalls))
			}
		}
	}()
	return c
}

func (c *Conn) answer(call ssh.NewChannel, handle handler) {
	channel, requests, err := call.Accept()
	if err != nil {
		return
	}
	stream := c.newStream(channel, requests)
	defer stream.Close()
	handle(context.WithValue(stream.ctx, connKey{}, c), stream)
}

type connKey struct{}

// From returns the link on which a handler's call arrived.
func From(ctx context.Context) *Conn {
	conn, _ := ctx.Value(connKey{}).(*Conn)
	return conn
}

// Done is closed once the link has ended, for whatever reason.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the link and every call on it.
func (c *Conn) Close() error { return c.ssh.Close() }
