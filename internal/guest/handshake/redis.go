package handshake

import (
	"bufio"
	"io"
	"strings"
)

func redis(conn io.ReadWriter, _ func(string) string) error {
	if _, err := io.WriteString(conn, "*1\r\n$4\r\nPING\r\n"); err != nil {
		return err
	}
	line, err := bufio.NewReader(io.LimitReader(conn, maxMessage)).ReadString('\n')
	if err != nil {
		return err
	}
	line = strings.TrimSpace(line)
	switch word, _, _ := strings.Cut(line, " "); {
	case word == "+PONG", word == "-NOAUTH", word == "-NOPERM", word == "-ERR": // the last, if PING was renamed
		return nil
	case strings.HasPrefix(word, "-"): // LOADING above all
		return NotYet(line[1:])
	}
	return errForeign
}
