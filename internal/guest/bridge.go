//go:build linux

package guest

import (
	"context"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/link"
)

// Where a provider shares no socket with a sandbox, the agent listens, and the
// provider starts `hangar-agent bridge` beside it for each link. A bridge runs
// as a user of its own, so the workload can neither signal nor trace it.

const (
	maxBridges     = 64
	bridgePatience = 30 * time.Second // for an agent that is still starting
)

// AcceptLinks serves a link on each of listener's connections, until it is closed.
// The workload is turned away before it can take up room with handshakes.
func (a *Agent) AcceptLinks(listener *net.UnixListener) {
	loopback.Serve(listener, maxBridges, func(raw net.Conn) {
		if uid, err := peerUID(raw.(*net.UnixConn)); err == nil && uid != link.UID {
			_ = a.Serve(context.Background(), raw) // the other end sees a failed handshake too
		}
	})
}

func peerUID(conn *net.UnixConn) (uint32, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	if failure := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	}); failure != nil {
		return 0, failure
	} else if err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

// runBridge joins standard input and output to the agent's socket, until either side ends.
func runBridge(args []string) error {
	if len(args) != 1 {
		return usageError("bridge SOCKET")
	}
	conn, err := net.Dial("unix", args[0])
	for began := time.Now(); err != nil; conn, err = net.Dial("unix", args[0]) {
		if time.Since(began) > bridgePatience {
			return err
		}
		time.Sleep(time.Millisecond + time.Since(began)/8)
	}
	defer conn.Close()
	ended := make(chan error, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pass(conn, os.Stdin)
	go pass(os.Stdout, conn)
	return <-ended
}
