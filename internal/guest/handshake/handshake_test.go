package handshake_test

// These are the answers that a real server seldom gives. cmd/hangar-agent tests against real ones.

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/guest/handshake"
	"github.com/hangar/hangar/internal/link"
)

const ready, foreign, http = "<nil>", "the answer is in another protocol", "HTTP/1.1 400 Bad Request\r\n\r\n"

func postgresMessage(kind, body string) string {
	return kind + string(binary.BigEndian.AppendUint32(nil, uint32(4+len(body)))) + body
}

func postgresError(code, message string) string {
	return postgresMessage("E", "SFATAL\x00C"+code+"\x00M"+message+"\x00\x00")
}

func mysqlPacket(body string) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(body)))) + body
}

func outcome(check handshake.Check, answer string) string {
	conn := struct {
		io.Reader
		io.Writer
	}{strings.NewReader(answer), io.Discard}
	return fmt.Sprint(check(conn, func(string) string { return "" }))
}

func TestPostgresAnswersAgain(t *testing.T) {
	for answer, want := range map[string]string{"N": ready, "S": ready, "": "EOF", http: foreign} {
		if got := outcome(handshake.Again(link.Postgres), answer); got != want {
			t.Errorf("%q: got %s, want %s", answer, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	loggedIn := postgresMessage("R", "\x00\x00\x00\x00")
	for protocol, answers := range map[link.Protocol]map[string]string{
		link.Postgres: {
			postgresError("57P03", "starting up"):              `answers "starting up"`,
			loggedIn + postgresError("57P01", "shutting down"): `answers "shutting down"`,
			postgresError("28000", "no pg_hba.conf entry"):     ready,
			loggedIn + postgresError("3D000", "no database"):   ready,
			loggedIn:            "EOF",
			"R\x00\x00\x00\x01": foreign,
			"R\xff\xff\xff\xff": foreign,
			http:                foreign,
		},
		link.Redis: {
			"-NOPERM no ping\r\n":         ready,
			"-ERR unknown command\r\n":    ready,
			"-BUSY a script runs\r\n":     `answers "BUSY a script runs"`,
			"-DENIED protected mode\r\n":  `answers "DENIED protected mode"`,
			strings.Repeat("+PONG", 9999): "EOF",
			http:                          foreign,
		},
		link.MySQL: {
			mysqlPacket("\x0a8.4.0\x00"):               ready,
			mysqlPacket("\xff\x6a\x04not from there"):  ready,
			mysqlPacket("\xff\x1d\x04it is shut down"): `answers "it is shut down"`,
			mysqlPacket("\xff"):                        foreign,
			mysqlPacket(""):                            foreign,
			"":                                         "EOF",
			http:                                       foreign,
		},
	} {
		for answer, want := range answers {
			if got := outcome(handshake.For(protocol), answer); got != want {
				t.Errorf("%s answers %.80q: got %s, want %s", protocol, answer, got, want)
			}
		}
	}
}
