package site_test

import (
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/hangar/hangar/internal/site"
)

// dialer returns a function that connects to a listener with room for two. That returns the server's end, or nil for a refusal.
func dialer(t *testing.T, trusted ...netip.Prefix) func() net.Conn {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener = site.Ration(listener, 2, trusted)
	t.Cleanup(func() { _ = listener.Close() })
	accepted := make(chan net.Conn)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "!")
			accepted <- conn
		}
	}()
	return func() net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		if _, err := conn.Read(make([]byte, 1)); err != nil {
			return nil
		}
		return <-accepted
	}
}

func TestAnAddressHasItsShareOfConnections(t *testing.T) {
	dial := dialer(t)
	first := dial()
	if first == nil || dial() == nil || dial() != nil {
		t.Fatal("the first two should be let in, and not the third")
	}
	for range 2 {
		_ = first.Close()
	}
	if dial() == nil || dial() != nil {
		t.Error("a connection that is closed should make room for just one")
	}

	dial = dialer(t, netip.MustParsePrefix("127.0.0.0/8"))
	for i := range 3 {
		if dial() == nil {
			t.Errorf("connection %d of a trusted proxy was refused", i+1)
		}
	}
}
