package site

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hangar/hangar/internal/limit"
)

// MetricsPath is where Prometheus looks by default.
const MetricsPath = "/metrics"

// maxPerSecond is for one address at all doors together. A dev server's page is thousands of requests.
const maxPerSecond = 2000

// ErrTooFast is why a flood is refused.
var ErrTooFast = fmt.Errorf("one address may send %d requests a second", maxPerSecond)

// Doors are what answers at a site.
type Doors struct {
	API       http.Handler // has all under /api/, and MetricsPath
	Dashboard http.Handler
	Preview   func(http.ResponseWriter, *http.Request, Preview)
	// Refused is told of each request that reaches no door: for its name, or for coming too fast.
	Refused func(*http.Request, error)
}

// Handler sends each request to its door. It refuses a Host that is not the site's,
// which is what a stranger's page sends after pointing its own name at this server.
func (s *Site) Handler(doors Doors) http.Handler {
	pace := limit.Pace{PerSecond: maxPerSecond, TooFast: ErrTooFast}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(context.WithValue(r.Context(), clientKey{}, s.client(r)))
		if !overSocket(r) && errors.Is(pace.Wait(r.Context(), Network(r.Context())), ErrTooFast) {
			doors.Refused(r, ErrTooFast)
			w.Header().Set("Retry-After", "1")
			http.Error(w, fmt.Sprintf("Send fewer at once: %v.", ErrTooFast), http.StatusTooManyRequests)
			return
		}
		name := Name(r)
		switch preview, isPreview := s.Preview(name); {
		case isPreview:
			doors.Preview(w, r, preview)
		case !s.owns(name) && !overSocket(r):
			doors.Refused(r, fmt.Errorf("the server does not answer to the name %q", name))
			http.Error(w, "This server does not answer to that name. Its admin can set HANGAR_PUBLIC_URL.", http.StatusMisdirectedRequest)
		case strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == MetricsPath:
			doors.API.ServeHTTP(w, r)
		case name == s.Dashboard.Hostname():
			doors.Dashboard.ServeHTTP(w, r)
		default:
			http.Error(w, "The dashboard is not at this address. `hangar ui` opens it.", http.StatusNotFound)
		}
	})
}

// Name returns the host name that r is for, in lower case.
func Name(r *http.Request) string { return strings.ToLower((&url.URL{Host: r.Host}).Hostname()) }

func (s *Site) owns(name string) bool {
	return name == s.API.Hostname() || name == s.Dashboard.Hostname() || name == "localhost" || net.ParseIP(name) != nil
}

// overSocket says whether r came by the data folder's socket, which no browser reaches.
func overSocket(r *http.Request) bool {
	_, unix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return unix
}
