package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin"
	"github.com/hangar/hangar/internal/standin/scripted"
)

// modelRig has a sandbox for each value of model_gateway, which is also its name, and a scripted model behind the gateway.
type modelRig struct {
	*rig
	model   *scripted.Model
	prepare step
}

func (r *rig) withModel(routes ...string) *modelRig {
	m := &modelRig{rig: r}
	steps := []step{
		func() error {
			m.model = scripted.Start()
			r.env = append(r.env, m.model.Setting())
			return nil
		},
		r.atEnd(func() error { m.model.Close(); return nil }),
		r.restart(),
		func() error {
			_, err := r.client.AddCredential(r.ctx, client.AddCredential{Name: "model", Kind: client.APIKey}, []byte(scripted.AnthropicKey))
			return err
		},
	}
	for _, route := range routes {
		steps = append(steps,
			r.environment(route, standin.Debian, "default_harness: claude-code", fmt.Sprintf("model_gateway: %q", route)),
			r.hangar("sb", "create", route, "--wait", "--name", route))
	}
	m.prepare = once(append(steps, r.settle)...)
	return m
}

func (r *rig) restart() step { return all(r.hangar("down"), r.hangar("sb", "list"), r.connect) }

// agentRequest is of the size of an agent's first: 100 KB, most of it tools.
func agentRequest(prompt string) string {
	tool := fmt.Sprintf(`{"name":"tool","description":%q}`, strings.Repeat("What it does. ", 285))
	return fmt.Sprintf(`{"model":"claude-sonnet-5-5","max_tokens":1000,"stream":true,"tools":[%s%s],"messages":[{"role":"user","content":%q}]}`,
		strings.Repeat(tool+",", 24), tool, prompt)
}

// curl makes a request twice on one connection, or once, and returns the figures of the last.
func (m *modelRig) curl(sandbox, prompt string, twice bool) (firstByte float64, bytes int64, _ error) {
	call := ` -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages"`
	if twice {
		call += call
	}
	result, err := m.client.Exec(m.ctx, sandbox, client.Exec{Command: `set -o pipefail; curl -fsS -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN" ` +
		`-w '%{time_starttransfer} %{size_download}\n' --json @-` + call + " <<'EOF' | tail -1\n" + agentRequest(prompt) + "\nEOF"})
	if err != nil {
		return 0, 0, err
	} else if result.ExitCode != 0 {
		return 0, 0, fmt.Errorf("curl exited %d: %s", result.ExitCode, result.Stderr)
	}
	_, err = fmt.Sscan(result.Stdout, &firstByte, &bytes)
	return firstByte * 1000, bytes, err
}

// direct is the time to the first byte with no sandbox and no gateway.
func (m *modelRig) direct(prompt string) (milliseconds float64, _ error) {
	request, err := http.NewRequestWithContext(m.ctx, http.MethodPost, m.model.URL+"/v1/messages", strings.NewReader(agentRequest(prompt)))
	if err != nil {
		return 0, err
	}
	request.Header.Set("X-Api-Key", scripted.AnthropicKey)
	began := time.Now()
	response, err := m.model.Client().Do(request)
	if err != nil {
		return 0, err
	}
	took := time.Since(began)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return took.Seconds() * 1000, err
}

// gatewayRows time what a call from a sandbox takes beyond one from the host. That has the link in it, as well as the gateway.
func gatewayRows(r *rig) []row {
	m := r.withModel("on", "record")
	added := func(title, sandbox string) *measure {
		return &measure{title: title, unit: "ms", prepare: m.prepare, sample: func() (float64, error) {
			inside, _, err := m.curl(sandbox, "hello", true)
			if err != nil {
				return 0, err
			}
			outside, err := m.direct("hello")
			return inside - outside, err
		}}
	}
	exec := r.dockerExec()
	return []row{
		{"first-byte", added("Added to a model's first byte", "on"), exec, faster(10)},
		{"recorded", added("The same, with a tape", "record"), exec, faster(10)},
	}
}

// streamRows compare the peak memory of a new server that has passed one answer on.
// The short one is long enough for the garbage collector to have reached its stride.
func streamRows(r *rig) []row {
	m := r.withModel("on", "record")
	peak := func(title, sandbox string, length int64) *measure {
		return sized(title, all(m.prepare, r.restart()), func() (int64, error) {
			_, got, err := m.curl(sandbox, fmt.Sprintf("LONG<<%d>>", length), false)
			if err != nil {
				return 0, err
			} else if got < length {
				return 0, fmt.Errorf("got %d bytes of %d", got, length)
			}
			return r.serverPeak()
		}, nil)
	}
	return []row{
		{"passed", peak("The server's peak, with an answer of 100 MB", "on", 100e6), peak("Of 1 MB", "on", 1e6), within(1.25)},
		{"recorded", peak("The same, with a tape", "record", 100e6), peak("Of 1 MB", "record", 1e6), within(1.25)},
	}
}
