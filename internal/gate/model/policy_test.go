package model_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access/vault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/gate/model"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/standin/scripted"
)

// resolver is a new server's. It gives the ids of balanced and frontier.
func (r *rig) resolver() func(api harness.API, kind client.CredentialKind, value string) string {
	policies := &model.Policies{Log: slog.New(slog.DiscardHandler), Store: r.store, Providers: r.gateway.Providers}
	return func(api harness.API, kind client.CredentialKind, value string) string {
		key := keyring.ModelKey{Opened: vault.Opened{Name: "key", Kind: kind, Value: value}, API: api}
		return policies.Resolve(r.t.Context(), key, "balanced") + " " + policies.Resolve(r.t.Context(), key, "frontier")
	}
}

func TestOnlyAnAPIKeyOfTheGatewaysIsAskedForItsList(t *testing.T) {
	r := newRig(t, messages)
	resolve := r.resolver()
	equal(t, resolve(harness.Anthropic, client.APIKey, scripted.AnthropicKey), "claude-sonnet-5-5 claude-opus-5-5")
	equal(t, resolve(harness.OpenAI, client.APIKey, scripted.OpenAIKey), "gpt-6.2-sol gpt-6.3-astra")
	equal(t, resolve(harness.Anthropic, client.OAuthToken, "login"), "claude-sonnet-5-5 claude-opus-5-5")
	contains(t, resolve(harness.Gemini, client.APIKey, "AIza"), "flash", "pro")
	equal(t, resolve("", client.AuthFile, "{}"), " ")
	equal(t, len(r.model.Requests()), 2)
}

func TestAPolicyIsTheNewestOfItsFamilyThenTheLastResultThenTheTable(t *testing.T) {
	var ids atomic.Value
	var asked atomic.Int32
	r := newRig(t, messages, answeredBy(func(w http.ResponseWriter, request *http.Request) {
		switch asked.Add(1); ids.Load() {
		case "down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "silent":
			<-request.Context().Done()
		default:
			fmt.Fprintf(w, `{"data":[{"id":"%s"}]}`, strings.ReplaceAll(ids.Load().(string), " ", `"},{"id":"`))
		}
	}))
	for _, c := range []struct {
		api       harness.API
		ids, want string
	}{
		{harness.Anthropic, "down", "claude-sonnet-5-5 claude-opus-5-5"},
		{harness.Anthropic, "claude-sonnet-7-20270101 claude-sonnet-7-10 claude-sonnet-7-9 claude-opus-9 claude-fable-6 claude-haiku-10", "claude-sonnet-7-10 claude-fable-6"},
		{harness.Anthropic, "silent", "claude-sonnet-7-10 claude-fable-6"},
		{harness.OpenAI, "gpt-5.5 gpt-5.5-pro gpt-5.10 gpt-6-luna gpt-7-astra-healthcare", "gpt-5.10 gpt-5.10"},
		{harness.OpenAI, "gpt-7-sol gpt-6.9-sol gpt-6-astra gpt-8;rm", "gpt-7-sol gpt-6-astra"},
		{harness.OpenAI, "llama", "gpt-7-sol gpt-6-astra"},
	} {
		ids.Store(c.ids)
		asked.Store(0)
		resolve := r.resolver()
		equal(t, resolve(c.api, client.APIKey, "key"), c.want)
		equal(t, resolve(c.api, client.APIKey, "key"), c.want)
		equal(t, asked.Load(), 1)
	}
}
