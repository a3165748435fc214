package model

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/harness"
)

// statusError has a status of its own, where its kind's would mislead a client.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func withStatus(status int, err error) error { return statusError{err, status} }

// final is the status at which an API's harnesses give up. At any other they try again, or try an older model.
var final = map[harness.API]int{harness.Anthropic: http.StatusPaymentRequired, harness.OpenAI: http.StatusBadRequest}

var errorTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusPaymentRequired: "billing_error", http.StatusNotFound: "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error", http.StatusBadGateway: "api_error",
}

// refuse answers with an error in the API's own shape.
func refuse(w http.ResponseWriter, api harness.API, err error) {
	kind := fault.KindOf(err)
	status := kind.HTTPStatus()
	if own, has := errors.AsType[statusError](err); has {
		status = own.status
	} else if stop, known := final[api]; known && (kind == fault.Blocked || kind == fault.Failed) {
		status = stop
	}
	detail := map[string]any{"type": "invalid_request_error", "message": strings.TrimSpace("hangar's model gateway: " + err.Error() + ". " + fault.HintOf(err))}
	if name, has := errorTypes[status]; has {
		detail["type"] = name
	}
	answer := map[string]any{"error": detail}
	if api == harness.Anthropic {
		answer["type"] = "error"
	} else {
		detail["param"], detail["code"] = nil, nil
	}
	switch status {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusBadGateway:
	default:
		w.Header().Set(shouldRetry, "false")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the caller may have gone
}

// shouldRetry is a header that both providers' SDKs obey.
const shouldRetry = "X-Should-Retry"
