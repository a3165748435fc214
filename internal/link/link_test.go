package link

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

const echo Call[string, string] = "echo"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(must(key, err)))
}

func socketPair(t *testing.T) (a, b *net.TCPConn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	a = must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn)
	b = must(listener.Accept()).(*net.TCPConn)
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return a, b
}

// join links a server to an agent that answers from mux.
func join(t *testing.T, mux Mux) (server, agent *Conn) {
	a, b := socketPair(t)
	return joinOver(t, a, b, mux)
}

func joinOver(t *testing.T, a, b net.Conn, mux Mux) (server, agent *Conn) {
	key := newKey()
	accepted := make(chan *Conn)
	go func() { accepted <- must(Accept(t.Context(), b, newKey(), key.PublicKey(), mux)) }()
	return must(Connect(t.Context(), a, key, mux)), <-accepted
}

func echoing(serve func(context.Context, string) (string, error)) Mux {
	mux := Mux{}
	echo.Handle(mux, serve)
	return mux
}

func TestHandshakeRefusesAnotherKey(t *testing.T) {
	a, b := socketPair(t)
	accepted := make(chan error)
	go func() {
		_, err := Accept(t.Context(), b, newKey(), newKey().PublicKey(), nil)
		accepted <- err
	}()
	if _, err := Connect(t.Context(), a, newKey(), nil); err == nil {
		t.Error("Connect got in with the wrong key")
	}
	if err := <-accepted; err == nil {
		t.Error("Accept admitted the wrong key")
	}
}

func TestHandshakeWithASilentPeerEndsWithItsContext(t *testing.T) {
	a, _ := socketPair(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Connect(ctx, a, newKey(), nil); err == nil {
		t.Error("Connect succeeded with nobody")
	}
}

func TestEitherEndCalls(t *testing.T) {
	server, agent := join(t, echoing(func(_ context.Context, text string) (string, error) { return text + "!", nil }))
	for _, conn := range []*Conn{server, agent} {
		if reply, err := echo.Do(t.Context(), conn, "hi"); reply != "hi!" || err != nil {
			t.Errorf("got %q, %v", reply, err)
		}
	}
}

func TestRefusalsAreRemoteErrorsAndLeaveTheLinkUp(t *testing.T) {
	huge := strings.Repeat("x", maxMessage)
	server, _ := join(t, echoing(func(_ context.Context, text string) (string, error) {
		switch text {
		case "refuse":
			return "", errors.New("not today")
		case "wordless":
			return "", errors.New("")
		case "huge":
			return huge, nil
		}
		return text, nil
	}))
	for name, c := range map[string]struct {
		call          Call[any, string]
		request, want any
	}{
		"unknown call":    {"nonsense", "", "does not know the call"},
		"refusal":         {"echo", "refuse", "not today"},
		"empty refusal":   {"echo", "wordless", "refused"},
		"wrong type":      {"echo", 7, "malformed message"},
		"request too big": {"echo", huge, "over the limit"},
		"reply too big":   {"echo", "huge", "over the limit"},
	} {
		_, err := c.call.Do(t.Context(), server, c.request)
		if remote, ok := errors.AsType[RemoteError](err); !ok || !strings.Contains(string(remote), c.want.(string)) {
			t.Errorf("%s: got %v, want a RemoteError with %q", name, err, c.want)
		}
	}
	largest := huge[:maxMessage-len(`{"reply":""}`)]
	if reply, err := echo.Do(t.Context(), server, largest); reply != largest || err != nil {
		t.Errorf("the largest message gave %d bytes, %v", len(reply), err)
	}
}

func TestTheServerTakesOnlySmallRequests(t *testing.T) {
	_, agent := join(t, echoing(func(_ context.Context, text string) (string, error) { return text, nil }))
	largest := strings.Repeat("x", maxAgentsRequest-len(`""`))
	// The second outgrows SSH's window, so it is refused while it is still being sent.
	for _, request := range []string{largest + "x", strings.Repeat("x", 3<<20)} {
		if _, err := echo.Do(t.Context(), agent, request); err == nil || !strings.Contains(err.Error(), "over the limit of 131072") {
			t.Errorf("%d bytes gave %v", len(request), err)
		}
	}
	if _, err := echo.Do(t.Context(), agent, largest); err != nil {
		t.Error(err)
	}
}

func TestAnAnnouncedLengthOverTheLimitIsRefusedUnread(t *testing.T) {
	err := readMessage(strings.NewReader("\xff\xff\xff\xff"), new(string), maxMessage)
	if err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestCancelEndsTheCallAtBothEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	server, _ := join(t, echoing(func(served context.Context, _ string) (string, error) {
		cancel()
		<-served.Done()
		close(ended)
		return "", nil
	}))
	if _, err := echo.Do(ctx, server, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}

func executing(serve func(context.Context, Command, *Stream)) Mux {
	mux := Mux{}
	Exec.HandleStream(mux, func(ctx context.Context, command Command, accept func(None) *Stream) error {
		serve(ctx, command, accept(None{}))
		return nil
	})
	return mux
}

func TestRunPassesExactBytesAndTheStatus(t *testing.T) {
	server, _ := join(t, executing(func(_ context.Context, command Command, stream *Stream) {
		must(io.Copy(stream, stream))
		must(io.WriteString(stream.Stderr(), command.Args[0]))
		_ = stream.Notify(Notice{Exit: &Exit{Code: 42}})
	}))
	input := strings.Repeat("\x00\xff\r\n", 2<<20)
	var stdout, stderr strings.Builder
	exit, err := server.Run(t.Context(), Command{Args: Args{"\xfe"}}, strings.NewReader(input), &stdout, &stderr)
	if err != nil || exit.Code != 42 || stdout.String() != input || stderr.String() != "\xfe" {
		t.Errorf("got %v, %v, %d bytes and %q", exit, err, stdout.Len(), stderr.String())
	}
}

func TestADropIsNeverAnExitStatus(t *testing.T) {
	server, _ := join(t, executing(func(ctx context.Context, _ Command, stream *Stream) {
		must(io.WriteString(stream, "half"))
		_ = From(ctx).Close()
	}))
	if _, err := server.Run(t.Context(), Command{}, nil, nil, nil); !errors.Is(err, ErrDropped) {
		t.Errorf("got %v", err)
	}
	<-server.Done()
	if _, err := echo.Do(t.Context(), server, ""); !errors.Is(err, ErrDropped) {
		t.Errorf("a later call got %v", err)
	}
}

// deaf is a connection that can stop hearing, as a frozen process does.
type deaf struct {
	net.Conn
	frozen atomic.Bool
}

func (c *deaf) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.frozen.Load() {
			return n, err
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestCancelEndsARunOnAFrozenPeer(t *testing.T) {
	a, b := socketPair(t)
	agent := &deaf{Conn: b}
	server, _ := joinOver(t, a, agent, executing(func(ctx context.Context, _ Command, stream *Stream) {
		must(io.WriteString(stream, "running"))
		<-ctx.Done()
	}))
	server.patience = 10 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	freeze := writerFunc(func(p []byte) (int, error) {
		agent.frozen.Store(true)
		cancel()
		return len(p), nil
	})
	if _, err := server.Run(ctx, Command{}, nil, freeze, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// spliced returns a stream whose far end is spliced to the socket.
func spliced(t *testing.T) (*Stream, *net.TCPConn, <-chan struct{}) {
	near, far := socketPair(t)
	mux, done := Mux{}, make(chan struct{})
	Dial.HandleStream(mux, func(_ context.Context, _ Port, accept func(None) *Stream) error {
		defer close(done)
		Splice(t.Context(), accept(None{}), near)
		return nil
	})
	server, _ := join(t, mux)
	_, stream, err := Dial.Open(t.Context(), server, Port{})
	return must(stream, err), far, done
}

func TestSplicePassesAHalfCloseEitherWay(t *testing.T) {
	for _, streamFirst := range []bool{true, false} {
		stream, socket, done := spliced(t)
		var first, second Duplex = socket, stream
		if streamFirst {
			first, second = second, first
		}
		for _, turn := range [][2]Duplex{{first, second}, {second, first}} {
			must(io.WriteString(turn[0], "words"))
			_ = turn[0].CloseWrite()
			if got := must(io.ReadAll(turn[1])); string(got) != "words" {
				t.Errorf("stream first %v: got %q", streamFirst, got)
			}
		}
		<-done
	}
}

func TestSpliceDeliversWhatCameBeforeACloseAndThenEnds(t *testing.T) {
	stream, socket, done := spliced(t)
	const size = 8 << 20
	go func() {
		must(stream.Write(make([]byte, size)))
		_ = stream.Close()
	}()
	if n := must(io.Copy(io.Discard, socket)); n != size {
		t.Errorf("got %d bytes of %d", n, size)
	}
	<-done // though the socket never closed
}
