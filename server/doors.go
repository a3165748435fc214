package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/api"
	"github.com/hangar/hangar/internal/gate/screen"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/site"
	"github.com/hangar/hangar/internal/toolserver"
	"github.com/hangar/hangar/internal/unixsock"
	"github.com/hangar/hangar/internal/web"
	"github.com/hangar/hangar/internal/web/page"
	"github.com/hangar/hangar/internal/web/signin"
	"github.com/hangar/hangar/internal/web/viewer"
)

// locate works out where the server is reached.
func (s *Server) locate(ctx context.Context) (*site.Site, error) {
	listening := s.address()
	if listening.Addr().IsUnspecified() {
		listening = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), listening.Port())
	}
	scheme := "http"
	if s.settings.TLSCert != "" {
		scheme = "https"
	}
	public := cmp.Or(s.settings.PublicURL, &url.URL{Scheme: scheme, Host: listening.String()})
	here := &site.Site{API: public, Dashboard: public, PreviewDomain: s.settings.PreviewDomain, TrustedProxies: s.settings.TrustedProxies}
	if s.settings.PublicURL != nil || scheme == "https" || !listening.Addr().IsLoopback() {
		return here, nil
	}
	// Cookies ignore ports, so one for 127.0.0.1 would go to every app that is forwarded there.
	name, err := s.store.Constant(ctx, "dashboard-name", "hangar-"+ident.New())
	here.Dashboard = site.Beside(public, name+".localhost")
	return here, err
}

// assembleDoors wires what answers people: the API, the dashboard and previews.
func (s *Server) assembleDoors(parts api.Parts) {
	var doors site.Doors
	clients := s.ownClients()

	parts.Previews = s.previews(parts.People)
	doors.Preview = parts.Previews.Serve

	s.screens = screen.New(parts.People, parts.Sandboxes, s.site)
	parts.Screens = s.screens

	parts.MCP = toolserver.Handler(clients)
	doors.API = api.New(parts)

	pages := http.NewServeMux()
	pages.Handle("GET /lib/", parts.Weblibs)
	viewer.Register(pages, parts.Weblibs)

	door := signin.New(signin.Parts{Log: s.log, People: parts.People, Site: s.site, OIDC: signin.OIDC{
		Issuer: s.settings.OIDCIssuer, ClientID: s.settings.OIDCClientID, ClientSecret: s.settings.OIDCClientSecret, Domains: s.settings.OIDCDomains,
	}})
	door.Register(pages)
	web.Register(pages, web.Parts{Client: clients, API: doors.API, Sessions: door, HasLibrary: parts.Weblibs.Has})
	// The target has no path, since that of a link may be a secret.
	doors.Refused = func(r *http.Request, why error) {
		if errors.Is(why, site.ErrTooFast) {
			why = metrics.Caps.Mark(why)
		}
		parts.People.Refused(r.Context(), access.Person{}, r.Method, why)
	}
	doors.Dashboard = page.Guard(pages, doors.Refused)

	s.handler = s.site.Handler(doors)
}

// ownClients makes clients of this server's API. The dashboard and the MCP server
// use them, so that neither has rights or rules of its own.
func (s *Server) ownClients() func(token string) *client.Client {
	transport := client.WithTransport(site.OnBehalf{Socket: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, s.dir.Socket()) },
		MaxIdleConnsPerHost: 16,
	}})
	return func(token string) *client.Client { return client.New("http://hangar", token, transport) }
}
