package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

const (
	// maxHello bounds a TLS ClientHello with the records that it is split over.
	maxHello = 128 << 10
	// drain is how long a host has to finish earlier answers after a refusal.
	drain = 2 * time.Second
)

// accessDenied is a fatal TLS alert.
const accessDenied = "\x15\x03\x03\x00\x02\x02\x31"

// inspected is a connection whose outgoing bytes are held until the name that
// they ask for is seen to match the rule. One address can serve many sites, so
// allowing the address is not enough. Incoming bytes are never held, which lets
// a server speak first.
type inspected struct {
	conn     *upstream
	sent     *io.PipeWriter
	flushed  chan struct{}
	farewell atomic.Pointer[strings.Reader] // read after the host's last byte
}

func inspect(conn *upstream, rule spec.Rule, host string, port uint16, refuse func(netpolicy.Refusal) error) *inspected {
	held, sent := io.Pipe()
	c := &inspected{conn: conn, sent: sent, flushed: make(chan struct{})}
	go func() {
		defer close(c.flushed)
		in := &inspector{from: bufio.NewReaderSize(held, maxLine), to: conn, rule: rule, host: host, port: port}
		err := in.run()
		if v, ok := errors.AsType[*violation](err); ok {
			c.farewell.Store(strings.NewReader(v.answer(refuse(v.Refusal))))
			_ = conn.CloseWrite()
			_ = conn.SetReadDeadline(time.Now().Add(drain))
			_, _ = io.Copy(io.Discard, held)
			return
		}
		_ = conn.CloseWrite()
		held.CloseWithError(err)
	}()
	return c
}

func (c *inspected) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if farewell := c.farewell.Load(); farewell != nil && n == 0 && err != nil {
		return farewell.Read(p)
	}
	return n, err
}

func (c *inspected) Write(p []byte) (int, error) { return c.sent.Write(p) }

func (c *inspected) CloseWrite() error {
	err := c.sent.Close()
	<-c.flushed
	return err
}

func (c *inspected) Close() error { return errors.Join(c.sent.Close(), c.conn.Close()) }

// violation is a refusal on a connection that is already open.
type violation struct {
	netpolicy.Refusal
	tls bool
}

func (v *violation) Error() string { return v.String() }

// answer tells the client in its own protocol.
func (v *violation) answer(message error) string {
	if v.tls {
		return accessDenied
	}
	body := message.Error() + "\n"
	return fmt.Sprintf("HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", len(body), body)
}

// inspector copies what a sandbox sends on one connection.
type inspector struct {
	from *bufio.Reader
	to   *upstream
	rule spec.Rule
	host string
	port uint16
	tls  bool
}

// strict says whether all but TLS and HTTP is refused. It is on the ports of
// shared web hosts, which might make sense of bytes that hangar does not.
func (in *inspector) strict() bool {
	_, isAddress := in.rule.Address()
	return in.to.proxy != nil || !isAddress && !in.rule.Target.IsValid() && (in.port == 80 || in.port == 443)
}

func (in *inspector) run() error {
	switch {
	case in.to.proxy != nil:
		return in.passRequests()
	case in.startsWith("\x16\x03\x01", "\x16\x03\x02", "\x16\x03\x03"):
		return in.passTLS()
	case in.strict() && in.rule.Port != 0 && in.startsWith("SSH-2.0-") && !in.atRequestLine():
		return in.passRest() // as on ssh.github.com:443
	case in.strict() || in.atRequest():
		return in.passRequests()
	}
	return in.passRest()
}

func (in *inspector) passRest() error {
	_, err := io.Copy(in.to, in.from)
	return err
}

// startsWith looks ahead no further than it must, since the client may be
// waiting for an answer to what it has sent.
func (in *inspector) startsWith(prefixes ...string) bool {
	for n := 1; ; n++ {
		ahead, err := in.from.Peek(n)
		if err != nil || !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(p, string(ahead)) }) {
			return false
		}
		if slices.Contains(prefixes, string(ahead)) {
			return true
		}
	}
}

func (in *inspector) passTLS() error {
	in.tls = true
	var hello bytes.Buffer
	var name *string
	// crypto/tls reads the hello, across any number of records, and is then stopped.
	_ = tls.Server(readOnly{from: io.TeeReader(io.LimitReader(in.from, maxHello), &hello)}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			name = &info.ServerName
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	if name == nil {
		return in.refuse("its TLS hello is malformed, cut short or too long")
	}
	if err := in.checkName(*name, "TLS name"); err != nil {
		return err
	}
	if _, err := hello.WriteTo(in.to); err != nil {
		return err
	}
	return in.passRest()
}

// checkName holds the name that a client asks the host for to the rule.
func (in *inspector) checkName(name, what string) error {
	if name == "" {
		if in.strict() {
			return in.refuse("it has no " + what)
		}
		return nil
	}
	if host, err := spec.ParseHost(name); err == nil && in.rule.MatchesHost(host) {
		return nil
	}
	reason := fmt.Sprintf("it is the %s on a connection to %s, and does not match the rule %s", what, in.host, in.rule)
	return &violation{netpolicy.NewRefusal(name, in.port, reason), in.tls}
}

func (in *inspector) refuse(reason string) error {
	return &violation{netpolicy.NewRefusal(in.host, in.port, reason), in.tls}
}

// readOnly is as much of a connection as reading a hello takes.
type readOnly struct {
	net.Conn
	from io.Reader
}

func (c readOnly) Read(p []byte) (int, error) { return c.from.Read(p) }
func (readOnly) Write([]byte) (int, error)    { return 0, errors.ErrUnsupported }
