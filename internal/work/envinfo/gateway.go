package envinfo

import (
	"encoding/json"
	"net/http"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/work/request"
)

// maxAsk is in bytes. It has room for the longest reason, however that is escaped.
const maxAsk = 16 << 10

// Gateway answers under [link.EnvPath]. It knows a sandbox by its link, and takes no bearer:
// one with no harness has none.
func Gateway(keys *keyring.Keyring, requests *request.Desk) http.Handler {
	a, mux := answers{keys, requests}, http.NewServeMux()
	mux.Handle("GET "+link.EnvStatusPath, serve(keys, a.status, nil))
	mux.Handle("GET "+link.EnvHostPath, serve(keys, a.checkHost, func(r *http.Request, query *hostQuery) error {
		query.Host = r.URL.Query().Get("host")
		return nil
	}))
	mux.Handle("GET "+link.EnvRequestsPath, serve(keys, a.listRequests, nil))
	mux.Handle("POST "+link.EnvRequestsPath, serve(keys, a.ask, readAsk))
	mux.Handle("POST "+link.EnvMCPPath, mcpHandler(a))
	// A page in the sandbox's browser must not speak for the agent.
	return http.NewCrossOriginProtection().Handler(mux)
}

func readAsk(r *http.Request, ask *link.Ask) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxAsk))
	decoder.DisallowUnknownFields()
	if decoder.Decode(ask) != nil || decoder.More() {
		return fault.Invalid.Errorf("the request is too long, or is more than a kind, a target and why").
			Hint("Give one name or host, and a sentence that says what it is for.")
	}
	return nil
}

// serve takes a nil read for a question with no input.
func serve[In, Out any](keys *keyring.Keyring, q question[In, Out], read func(*http.Request, *In) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		var answer any
		var err error
		if read != nil {
			err = read(r, &in)
		}
		if err == nil {
			answer, err = q.put(r.Context(), keys, in)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			w.WriteHeader(fault.KindOf(err).HTTPStatus())
			answer = link.EnvRefusal{Detail: err.Error(), Hint: fault.HintOf(err)}
		}
		_ = json.NewEncoder(w).Encode(answer) // the sandbox may have left
	}
}
