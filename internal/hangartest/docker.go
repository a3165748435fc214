//go:build e2e

package hangartest

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// DockerHost returns the address of the engine that scripts/with-docker started.
// A test never falls back on the machine's own.
func DockerHost(t testing.TB) string {
	t.Helper()
	address := os.Getenv("DOCKER_HOST")
	if address == "" {
		t.Fatal("this test needs a Docker engine: run it under scripts/with-docker, as `make e2e` does")
	}
	return address
}

// Road leads to the engine of [DockerHost], and can be closed as if that had stopped answering.
type Road struct {
	// Sent counts the bytes that have gone to the engine.
	Sent atomic.Int64

	closed atomic.Bool
	open   sync.Map // of connections
}

// NewRoad passes on listener's connections until the test ends.
func NewRoad(t testing.TB, listener net.Listener) *Road {
	t.Helper()
	network, address, _ := strings.Cut(DockerHost(t), "://")
	road := &Road{}
	t.Cleanup(func() {
		_ = listener.Close()
		road.Close()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go road.pass(near, network, address)
		}
	}()
	return road
}

func (r *Road) pass(near net.Conn, network, address string) {
	defer near.Close()
	r.open.Store(near, nil)
	defer r.open.Delete(near)
	if r.closed.Load() {
		return
	}
	far, err := net.Dial(network, address)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, io.TeeReader(near, tally{&r.Sent}))
	}()
	_, _ = io.Copy(near, far)
}

// Close drops every connection, and those that come later.
func (r *Road) Close() {
	r.closed.Store(true)
	for conn := range r.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

// Reopen undoes Close.
func (r *Road) Reopen() { r.closed.Store(false) }

type tally struct{ bytes *atomic.Int64 }

func (t tally) Write(p []byte) (int, error) {
	t.bytes.Add(int64(len(p)))
	return len(p), nil
}
