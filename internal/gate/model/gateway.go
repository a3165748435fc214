// Package model is the model gateway. A sandbox calls it as it would call the provider, but with a
// bearer in place of the API key, and the gateway passes the call on with the key.
package model

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// Gateway answers at [link.ModelPath].
type Gateway struct {
	Log       *slog.Logger
	Keyring   *keyring.Keyring
	Providers *Providers
	// RunOf names the run that a sandbox has under way, and its cap or 0. It may be nil.
	RunOf func(sandboxID string) (runID string, maxCostUSD float64)
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// As it was written, so that what is judged is what is sent.
	name, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), link.ModelPath), "/")
	if err := g.serve(w, r, harness.API(name), "/"+path); err != nil {
		refuse(w, harness.API(name), err)
	}
}

// serve returns an error only if it has written nothing.
func (g *Gateway) serve(w http.ResponseWriter, r *http.Request, api harness.API, path string) error {
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return withStatus(http.StatusUpgradeRequired, fault.Invalid.Errorf("there is no WebSocket here").Hint("Use HTTP."))
	}
	d, err := g.Keyring.Admit(r.Context(), bearerOf(r.Header))
	if err != nil {
		return err
	}
	if _, err := findRoute(api, r.Method, path); err != nil {
		return err
	}
	key, err := g.Keyring.Model(r.Context(), d)
	switch {
	case err != nil:
		return err
	case key.Route == keyring.Direct:
		return fault.Blocked.Errorf("this sandbox holds its own credential").Hint("Call the provider with that.")
	case key.API != api:
		return fault.Blocked.Errorf("this sandbox's credential is for %s, and not for %s", key.API, api).Hint("Choose a harness and a model of %s's.", key.API)
	}
	return g.forward(w, r, key, path)
}

func bearerOf(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return header.Get("X-Api-Key")
}
