package netpolicy

import (
	"net"
	"strconv"

	"github.com/hangar/hangar/internal/spec"
)

// InvalidHost is the Host of a refusal of something that is no name or address.
const InvalidHost = "(invalid host)"

// Refusal is a look-up or a connection that was not allowed. Its text is
// bounded and safe to show.
type Refusal struct {
	Host   string `json:"host"`
	Port   uint16 `json:"port,omitempty"` // 0 for a look-up
	Reason string `json:"reason"`
}

// Destination is host:port, or the host alone for a look-up.
func (r Refusal) Destination() string {
	if r.Port == 0 {
		return r.Host
	}
	return HostPort(r.Host, r.Port)
}

// String gives the destination and the reason.
func (r Refusal) String() string { return r.Destination() + ": " + r.Reason }

// NewRefusal takes the host as the sandbox gave it.
func NewRefusal(host string, port uint16, reason string) Refusal {
	host, err := spec.ParseHost(host)
	if err != nil {
		host = InvalidHost
	}
	return Refusal{Host: host, Port: port, Reason: reason}
}

// HostPort writes a destination as a rule would.
func HostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
