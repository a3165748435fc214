//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin/scripted"
)

func TestE2ERealHarnessesAreTapedAndStopAtACap(t *testing.T) {
	for _, c := range []struct{ harness, model, key string }{
		{"claude-code", "balanced", scripted.AnthropicKey}, {"codex", "balanced", scripted.OpenAIKey},
		{"codex", "gpt-5.5", scripted.OpenAIKey}, {"pi", "balanced", scripted.OpenAIKey},
	} {
		t.Run(c.harness+"-"+c.model, func(t *testing.T) {
			model := scripted.Start()
			t.Cleanup(model.Close)
			u := newUser(t, model.Setting()).withPacks(c.harness)
			u.storeCred("key", c.key, "--kind", "api_key")
			spec := u.hostWith("model_gateway: record\negress: {mode: none}\ndefault_harness: " + c.harness + "\nmodel: " + c.model)
			u.run("sb", "create", spec, "--wait", "--name", "app")

			const prompt = "RUN<<echo $((6*7))-ran>> CALL<<mcp__hangar-env__status>> SAY<<all is well>>"
			u.run("sb", "agent", "app", prompt)
			transcript := report[client.Transcript](u, "tape", "show", "app")
			var said []client.TapeEvent
			for _, call := range transcript.Calls {
				equal(t, call.State, client.CallAnswered)
				said = append(said, slices.DeleteFunc(call.Events, func(e client.TapeEvent) bool { return e.Kind == client.TapeContext })...)
			}
			if len(said) != 6 {
				t.Fatalf("the tape reads %+v", said)
			}
			for i, words := range []string{"prompt " + prompt, "tool_call echo", "tool_result 42-ran", "tool_call status", "tool_result egress", "text all is well"} {
				contains(t, string(said[i].Kind)+" "+said[i].Tool+" "+said[i].Text, strings.SplitN(words, " ", 2)...)
			}
			transcript.Usage.CostUSD = 0
			equal(t, transcript.Usage, model.Usage())

			u.fails(1, args("sb", "agent", "app", "RUN<<true>>", "--max-cost-usd", "0.0001"), "out of budget")
			equal(t, report[client.Transcript](u, "tape", "show", "app").CallCount, 1)
		})
	}
}
