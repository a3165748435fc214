// Package handshake speaks just enough of some servers' protocols to tell whether
// they are ready. It has no password, so being asked for one, or refused, is proof too.
package handshake

import (
	"errors"
	"fmt"
	"io"

	"github.com/hangar/hangar/internal/link"
)

// maxMessage is far above any that a server sends this early.
const maxMessage = 16 << 10

var errForeign = errors.New("the answer is in another protocol")

// NotYet is a server's own word that it is not ready.
type NotYet string

func (n NotYet) Error() string { return fmt.Sprintf("answers %.200q", string(n)) }

// Check returns nil if the server on conn is ready. getenv gives the server's variables.
type Check func(conn io.ReadWriter, getenv func(name string) string) error

// For returns a protocol's check, or nil if there is none.
func For(protocol link.Protocol) Check {
	switch protocol {
	case link.Postgres:
		return postgres
	case link.Redis:
		return redis
	case link.MySQL:
		return mysql
	}
	return nil
}

// Again is [For] for a server that has passed once, and need only show that it still answers.
func Again(protocol link.Protocol) Check {
	if protocol == link.Postgres {
		return postgresAnswers
	}
	return For(protocol)
}

// readBody reads a message whose length the server has announced.
func readBody(conn io.Reader, length int) ([]byte, error) {
	if length < 0 || length > maxMessage {
		return nil, errForeign
	}
	body := make([]byte, length)
	_, err := io.ReadFull(conn, body)
	return body, err
}
