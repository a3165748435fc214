//go:build linux

// Package svc is `hangar-agent svc`: the supervisor as those in the sandbox see
// it. It has a socket of its own, which leads to no link, and can do only what
// the user could do by hand: run and stop processes of theirs, and read their logs.
package svc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/link"
)

// Socket is where the agent listens. Being abstract, it needs no writable
// folder, and cannot be removed or replaced.
const Socket = "@hangar-agent/svc"

const (
	maxRequest     = 256 << 10
	maxClients     = 256
	requestTimeout = 10 * time.Second
)

// A connection carries one request, in which one field is set, and one reply,
// each a line of JSON. A log follows its reply as it is.
type request struct {
	Await   *link.Awaiting `json:"await,omitempty"`
	Tail    *link.Tailing  `json:"tail,omitempty"`
	Add     *link.Unit     `json:"add,omitempty"`
	Start   []string       `json:"start,omitempty"`
	Stop    []string       `json:"stop,omitempty"`
	Restart []string       `json:"restart,omitempty"`
}

type reply struct {
	Error string            `json:"error,omitempty"`
	Units []link.UnitStatus `json:"units"` // the one awaited, or else all
}

// Serve answers clients until the listener is closed.
func Serve(listener net.Listener, units *supervisor.Supervisor) {
	loopback.Serve(listener, maxClients, func(conn net.Conn) {
		if err := answer(conn, units); err != nil {
			_ = json.NewEncoder(conn).Encode(reply{Error: err.Error()})
		}
	})
}

func answer(conn net.Conn, units *supervisor.Supervisor) (err error) {
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	if err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r); err != nil {
		return fmt.Errorf("the request is malformed or over %d KiB: %w", maxRequest>>10, err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.CopyN(io.Discard, conn, maxRequest)
		cancel() // the client has gone
	}()

	replies := json.NewEncoder(conn)
	switch {
	case r.Await != nil:
		status, err := units.Await(ctx, *r.Await)
		if err != nil {
			return err
		}
		return replies.Encode(reply{Units: []link.UnitStatus{status}})
	case r.Tail != nil:
		log, err := units.Log(r.Tail.Name)
		if err != nil {
			return err
		}
		if err := replies.Encode(reply{}); err != nil {
			return err
		}
		return log.Tail(ctx, conn, r.Tail.Lines, r.Tail.Follow)
	case r.Add != nil:
		err = units.Add(*r.Add)
	case r.Start != nil:
		err = units.Start(r.Start)
	case r.Stop != nil:
		err = units.Stop(r.Stop)
	case r.Restart != nil:
		err = units.Restart(r.Restart)
	}
	if err != nil {
		return err
	}
	return replies.Encode(reply{Units: units.Units()})
}
