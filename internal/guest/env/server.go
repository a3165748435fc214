//go:build linux

package env

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
)

// serverPatience outlasts the relay's wait for a link, and so a restart of the server.
const serverPatience = time.Minute

var errAway = fault.Failed.Errorf("hangar's server does not answer").
	Hint("Nothing outside the sandbox can be reached until it is back. Try again later.")

// send returns the body of a successful answer.
func (c Command) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.Gateway+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	// No proxy, and no kept connection, which could be to a server that has gone.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, errAway
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, errAway
	}
	if response.StatusCode < http.StatusBadRequest {
		return answer, nil
	}
	refusal := link.EnvRefusal{Detail: string(bytes.TrimSpace(answer))}
	_ = json.Unmarshal(answer, &refusal) // or else it is plain text
	return nil, fault.KindOfStatus(response.StatusCode).Errorf("%s", refusal.Detail).Hint("%s", refusal.Hint)
}

// call sends in, unless it is nil, and reads the answer into out.
func (c Command) call(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	answer, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, out)
}
