package resume_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"path/filepath"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/hangar/hangar/internal/link/resume"
	"github.com/hangar/hangar/internal/unixsock"
)

// rig is a dialler whose socket a test can break.
type rig struct {
	*testing.T
	mu     sync.Mutex
	path   string
	socket net.Conn
	dials  int
}

func newRig(t *testing.T) *rig { return &rig{T: t, path: filepath.Join(t.TempDir(), "link")} }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) dial() (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	socket, err := unixsock.Dial(r.Context(), r.path)
	if err == nil {
		r.socket, r.dials = socket, r.dials+1
	}
	return socket, err
}

// cut loses whatever is on its way to the dialler, as a checkpoint does.
func (r *rig) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.socket.Close()
}

func (r *rig) listen() net.Listener {
	listener, err := unixsock.Listen(r.path)
	r.must(err)
	return listener
}

func (r *rig) connect() (dialler, listener net.Conn) {
	l := r.listen()
	dialler, err := resume.Dial(r.dial)
	r.must(err)
	listener, err = resume.Accept(r.Context(), l)
	r.must(err)
	r.Cleanup(func() { r.must(errors.Join(dialler.Close(), listener.Close())) })
	return dialler, listener
}

func (r *rig) wantEnded(conn net.Conn) {
	r.Helper()
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		r.Error("a read succeeded")
	}
	if _, err := conn.Write([]byte("x")); err == nil {
		r.Error("a write succeeded")
	}
}

func TestBreaksLoseNothingEitherWay(t *testing.T) {
	r := newRig(t)
	dialler, listener := r.connect()
	var work sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{dialler: listener, listener: dialler} {
		sent := make([]byte, 16<<20)
		_, _ = rand.Read(sent)
		work.Go(func() {
			if _, err := from.Write(sent); err != nil {
				t.Error(err)
			}
		})
		work.Go(func() {
			// An end that is neither read nor written would not notice a break.
			defer func() { go func() { _, _ = io.Copy(io.Discard, to) }() }()
			var got bytes.Buffer
			for got.Len() < len(sent) {
				if _, err := io.CopyN(&got, iotest.HalfReader(to), int64(min(100_003, len(sent)-got.Len()))); err != nil {
					t.Error(err)
					return
				}
				r.cut()
			}
			if !bytes.Equal(got.Bytes(), sent) {
				t.Error("other bytes arrived than were sent")
			}
		})
	}
	work.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dials < 100 {
		t.Errorf("only %d breaks", r.dials)
	}
}

func TestTheListenersCloseEndsBothEndsAfterWhatWasSent(t *testing.T) {
	r := newRig(t)
	dialler, listener := r.connect()
	_, err := listener.Write([]byte("bye"))
	r.must(errors.Join(err, listener.Close()))
	if got, _ := io.ReadAll(dialler); string(got) != "bye" {
		t.Errorf("got %q", got)
	}
	r.wantEnded(dialler)
	r.wantEnded(listener)
}

func TestADiallerThatBeginsAnewEndsTheOldStream(t *testing.T) {
	r := newRig(t)
	dialler, listener := r.connect()
	r.must(dialler.Close())
	next, err := resume.Dial(r.dial)
	r.must(err)
	defer next.Close()
	r.wantEnded(listener)
}

func TestAnotherListenerEndsTheOldStreamAndBeginsANewOne(t *testing.T) {
	r := newRig(t)
	old, _ := r.connect()
	r.path += "-of-a-copy"
	l := r.listen()
	go func() {
		if listener, err := resume.Accept(t.Context(), l); err == nil {
			_, _ = listener.Write([]byte("new"))
			_ = listener.Close()
		}
	}()
	r.cut()
	r.wantEnded(old)
	next, err := resume.Dial(r.dial)
	r.must(err)
	if got, _ := io.ReadAll(next); string(got) != "new" {
		t.Errorf("got %q", got)
	}
}

func TestAnOlderAgentGetsAPlainStream(t *testing.T) {
	const sent = "SSH-2.0-hangar\r\n"
	r := newRig(t)
	l := r.listen()
	raw, err := r.dial()
	r.must(err)
	_, err = io.WriteString(raw, sent)
	r.must(errors.Join(err, raw.Close()))
	listener, err := resume.Accept(t.Context(), l)
	r.must(err)
	defer listener.Close()
	r.must(iotest.TestReader(listener, []byte(sent)))
}

func TestAFalseCountEndsTheStream(t *testing.T) {
	const sent = 1 << 20
	for _, count := range []uint64{0, sent + 1, math.MaxUint64 - 1} {
		r := newRig(t)
		dialler, listener := r.connect()
		go func() { _, _ = listener.Write(make([]byte, sent)) }()
		_, err := io.CopyN(io.Discard, dialler, sent)
		r.must(errors.Join(err, dialler.Close()))
		raw, err := r.dial()
		r.must(err)
		r.must(binary.Write(raw, binary.BigEndian, count))
		r.wantEnded(listener)
		r.must(raw.Close())
	}
}

func TestASilentPeerHoldsUpNoCloseOrCancel(t *testing.T) {
	r := newRig(t)
	dialler, listener := r.connect()
	r.must(dialler.Close())
	silent, err := r.dial()
	r.must(err)
	defer silent.Close()
	go func() { _ = listener.Close() }()
	r.wantEnded(listener)

	l := r.listen()
	silent, err = r.dial()
	r.must(err)
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := resume.Accept(ctx, l); !errors.Is(err, context.Canceled) {
		t.Errorf("Accept: %v", err)
	}
}
