package handshake

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"strings"
)

// postgres starts a session as the image's superuser. The server logs neither a
// client that leaves when asked for a password, nor one that is let in and says goodbye.
func postgres(conn io.ReadWriter, getenv func(string) string) error {
	const version3, loggedIn, goodbye = "\x00\x03\x00\x00", "\x00\x00\x00\x00", "X\x00\x00\x00\x04"
	startup := version3 + "user\x00" + cmp.Or(getenv("POSTGRES_USER"), "postgres") + "\x00database\x00postgres\x00\x00"
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(4+len(startup))), startup...)); err != nil {
		return err
	}
	for input := bufio.NewReader(conn); ; {
		var header struct {
			Type   byte
			Length int32 // counts itself
		}
		if err := binary.Read(input, binary.BigEndian, &header); err != nil {
			return err
		}
		body, err := readBody(input, int(header.Length)-4)
		switch {
		case err != nil:
			return err
		case header.Type == 'R' && string(body) != loggedIn: // asks for a password
			return nil
		case header.Type == 'Z': // ready for a query
			_, _ = io.WriteString(conn, goodbye)
			return nil
		case header.Type == 'E':
			return postgresError(string(body))
		}
	}
}

// postgresAnswers only asks whether the server has TLS. Unlike a login, that
// opens no catalogue, and under gVisor takes a quarter of the time.
func postgresAnswers(conn io.ReadWriter, _ func(string) string) error {
	const sslRequest = "\x00\x00\x00\x08\x04\xd2\x16\x2f"
	if _, err := io.WriteString(conn, sslRequest); err != nil {
		return err
	}
	answer, err := readBody(conn, 1)
	if err == nil && answer[0] != 'S' && answer[0] != 'N' {
		return errForeign
	}
	return err
}

// postgresError is nil for a refusal, which only a server that is up can give.
func postgresError(body string) error {
	fields := map[byte]string{}
	for field := range strings.SplitSeq(body, "\x00") {
		if field != "" {
			fields[field[0]] = field[1:]
		}
	}
	// Class 57 covers starting up, recovering and shutting down.
	if code := fields['C']; code == "" || strings.HasPrefix(code, "57") {
		return NotYet(fields['M'])
	}
	return nil
}
