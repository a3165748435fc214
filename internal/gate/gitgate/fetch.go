package gitgate

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

// maxFetchRequest is also git's own limit. A request is held, since signing in or a redirect needs it again.
const maxFetchRequest = 10 << 20

func advertisementOf(service string) string { return "application/x-" + service + "-advertisement" }
func resultOf(service string) string        { return "application/x-" + service + "-result" }

func (e *exchange) listRefs() error {
	refs, err := e.upstream.Fetch(e.r.Context(), e.protocol(), nil)
	if err != nil {
		return err
	}
	return e.relay(advertisementOf(git.UploadPack), refs)
}

func (e *exchange) fetch() error {
	body, err := e.body(maxFetchRequest)
	if err != nil {
		return err
	}
	request, err := io.ReadAll(body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return git.TooLarge("the request", maxFetchRequest).Hint("Fetch fewer refs at once.")
	} else if err != nil {
		return err
	}
	result, err := e.upstream.Fetch(e.r.Context(), e.protocol(), request)
	if err != nil {
		return err
	}
	return e.relay(resultOf(git.UploadPack), result)
}

// protocol is all that is passed on of a request's headers.
func (e *exchange) protocol() string {
	const second = "version=2"
	if slices.Contains(strings.Split(e.r.Header.Get("Git-Protocol"), ":"), second) {
		return second
	}
	return ""
}

// body fails after limit bytes, counted once they are unpacked.
func (e *exchange) body(limit int64) (body io.ReadCloser, err error) {
	switch e.r.Header.Get("Content-Encoding") {
	case "":
		body = e.r.Body
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(e.r.Body); err != nil {
			return nil, fault.Invalid.Errorf("the request is not gzip, as it says")
		}
	default:
		return nil, fault.Invalid.Errorf("a request must be plain or gzip")
	}
	return http.MaxBytesReader(nil, body, limit), nil
}
