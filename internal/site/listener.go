package site

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/hangar/hangar/internal/limit"
)

var errCrowded = errors.New("too many connections")

// Ration closes a TCP connection at once if its [Network] has the most open already. A trusted proxy may have any number.
func Ration(listener net.Listener, most int, trustedProxies []netip.Prefix) net.Listener {
	return &rationed{Listener: listener, share: limit.Share{Seats: most, TooMuch: errCrowded}, trusted: trustedProxies}
}

type rationed struct {
	net.Listener
	room    limit.Room
	share   limit.Share
	trusted []netip.Prefix
}

func (l *rationed) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
		if within(l.trusted, peer) {
			return conn, nil
		}
		if seat, err := l.room.Enter(networkOf(peer), l.share); err == nil {
			return &seated{conn.(*net.TCPConn), sync.OnceFunc(seat.Leave)}, nil
		}
		_ = conn.Close()
	}
}

// seated keeps the methods of a TCPConn, which net/http looks for.
type seated struct {
	*net.TCPConn
	leave func()
}

func (c *seated) Close() error {
	c.leave()
	return c.TCPConn.Close()
}
