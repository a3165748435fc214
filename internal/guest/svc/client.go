//go:build linux

package svc

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hangar/hangar/internal/link"
)

// call makes a request, and copies what follows the reply to rest.
func call(socket string, r request, rest io.Writer) ([]link.UnitStatus, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if len(line) > maxRequest {
		return nil, fmt.Errorf("the command is over %d KiB; put it in a script", maxRequest>>10)
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("no supervisor answers; this command works only inside a hangar sandbox (%w)", err)
	}
	defer conn.Close()
	input := bufio.NewReader(conn)
	if _, err = conn.Write(line); err == nil {
		line, err = input.ReadBytes('\n')
	}
	var answer reply
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	if err != nil {
		return nil, fmt.Errorf("the supervisor did not answer: %w", err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	if rest != nil {
		// Plain writes, unlike splice(2), end us quietly when piped into head.
		_, err = io.Copy(struct{ io.Writer }{rest}, input)
	}
	return answer.Units, err
}
