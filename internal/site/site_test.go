package site

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func teamSite() *Site {
	origin := &url.URL{Scheme: "https", Host: "hangar.example.com:8443"}
	return &Site{API: origin, Dashboard: origin, PreviewDomain: "previews.test", TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
}

func ownSite() *Site {
	api := &url.URL{Scheme: "http", Host: "127.0.0.1:4000"}
	return &Site{API: api, Dashboard: Beside(api, "hangar-secret.localhost"), PreviewDomain: "localhost"}
}

func bySocket(r *http.Request) *http.Request {
	r.RemoteAddr = "@"
	return r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.UnixAddr{}))
}

// doorOf names the door that answers r, or else gives the status.
func doorOf(s *Site, r *http.Request) string {
	var door string
	named := func(name string) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { door = name })
	}
	w := httptest.NewRecorder()
	s.Handler(Doors{
		API: named("api"), Dashboard: named("dashboard"), Refused: func(*http.Request, error) {},
		Preview: func(_ http.ResponseWriter, _ *http.Request, p Preview) { door = fmt.Sprint(p.Sandbox, " ", p.Port) },
	}).ServeHTTP(w, r)
	if door == "" {
		return fmt.Sprint(w.Code)
	}
	return door
}

func TestTheHostChoosesTheDoor(t *testing.T) {
	for s, cases := range map[*Site]map[string]string{
		teamSite(): {
			"hangar.example.com/":                   "dashboard",
			"HANGAR.example.com:8443/api/me":        "api",
			"192.0.2.1/api/me":                      "api",
			"[::1]:8443/api/me":                     "api",
			"localhost/":                            "404",
			"stranger.test/api/me":                  "421",
			"hangar.example.com.stranger.test/":     "421",
			"3000-abc.previews.test/api/me":         "abc 3000",
			"03000-abc.previews.test/":              "421",
			"65536-abc.previews.test/":              "421",
			"x.3000-abc.previews.test/":             "421",
			"3000-abc.previews.test.stranger.test/": "421",
			"3000-abc/":                             "421",
		},
		ownSite(): {
			"hangar-secret.localhost:4000/": "dashboard",
			"hangar-guess.localhost:4000/":  "421",
			"127.0.0.1:4000/":               "404",
			"80-abc.localhost:4000/":        "abc 80",
		},
	} {
		for target, want := range cases {
			if got := doorOf(s, httptest.NewRequest(http.MethodGet, "http://"+target, nil)); got != want {
				t.Errorf("%s goes to %s, not %s", target, got, want)
			}
		}
	}
	if got := doorOf(teamSite(), bySocket(httptest.NewRequest(http.MethodGet, "http://hangar/api/me", nil))); got != "api" {
		t.Errorf("the socket leads to %s", got)
	}
	s := teamSite()
	if got := doorOf(s, httptest.NewRequest(http.MethodGet, s.Origin(Preview{"abc", 65535}).String(), nil)); got != "abc 65535" {
		t.Errorf("a preview's origin leads to %s", got)
	}
}

func TestOnlyATrustedProxySaysWhoTheClientIs(t *testing.T) {
	for _, c := range []struct {
		peer      string
		forwarded []string
		want      string
	}{
		{"192.0.2.1:1", nil, "192.0.2.1"},
		{"192.0.2.1:1", []string{"198.51.100.7"}, "192.0.2.1"},
		{"10.0.0.1:1", []string{"203.0.113.9, 198.51.100.7"}, "198.51.100.7"},
		{"[::ffff:10.0.0.1]:1", []string{"203.0.113.9", "198.51.100.7, 10.0.0.2"}, "198.51.100.7"},
		{"10.0.0.1:1", []string{"198.51.100.7, <b>"}, "10.0.0.1"},
		{"10.0.0.1:1", []string{"2001:db8::1%<b>"}, "2001:db8::1"},
		{"socket", nil, ""},
		{"socket", []string{"203.0.113.9, 198.51.100.7"}, "198.51.100.7"},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		if r.RemoteAddr, r.Header["X-Forwarded-For"] = c.peer, c.forwarded; c.peer == "socket" {
			r = bySocket(r)
		}
		if got := teamSite().client(r); got != c.want {
			t.Errorf("%s with %q is %q, not %q", c.peer, c.forwarded, got, c.want)
		}
	}
}

func TestOriginsAreSpeltAsBrowsersDo(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://Hangar.Example.com:443/": "https://hangar.example.com",
		"http://example.com:8080":         "http://example.com:8080",
		"https://example.com:80":          "https://example.com:80",
		"example.com":                     "",
		"ftp://example.com":               "",
		"https://example.com/hangar":      "",
		"https://ann@example.com":         "",
		"https://example.com?x":           "",
	} {
		if u, err := ParseURL(" " + text + " "); (err != nil) != (want == "") || err == nil && u.String() != want {
			t.Errorf("%q gives %v, %v", text, u, err)
		}
	}
	for text, ok := range map[string]bool{"Previews.test": true, "localhost": true, "*.a.test": false, "a.test:80": false, "10.0.0.1": false, "a..test": false} {
		if _, err := ParseDomain(text); (err == nil) != ok {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestLocalPaths(t *testing.T) {
	for target, want := range map[string]bool{
		"/": true, "/sandboxes/app?tab=logs#end": true,
		"": false, "app": false, "//a.test": false, `/\a.test`: false, "/\t/a.test": false, "https://a.test/": false, "javascript:x": false,
	} {
		if IsLocalPath(target) != want {
			t.Errorf("%q: want %t", target, want)
		}
	}
}

func TestStrangersDoNotLearnASecretName(t *testing.T) {
	if own, team := ownSite().ForStrangers("/x"), teamSite().ForStrangers("/x"); own != "/x" || team != "https://hangar.example.com:8443/x" {
		t.Errorf("they are told %s and %s", own, team)
	}
}

func TestWhichPreviewsCouldSetTheDashboardsCookies(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"hangar.example.com", "preview.example.com"}:     true,
		{"hangar.example.com", "example.com"}:             true,
		{"example.com", "a.b.example.com"}:                true,
		{"hangar.example.co.uk", "preview.example.co.uk"}: true,
		{"hangar", "preview.hangar"}:                      true,
		{"hangar.example.co.uk", "other.co.uk"}:           false,
		{"hangar.example.com", "notexample.com"}:          false,
		{"localhost", "localhost"}:                        false,
		{"192.0.2.1", "previews.test"}:                    false,
	} {
		if SharesCookies(pair[0], pair[1]) != want {
			t.Errorf("%v: want %t", pair, want)
		}
	}
}

func TestAFloodFromOneAddressIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refused, told atomic.Int32
		handler := teamSite().Handler(Doors{API: http.NotFoundHandler(), Refused: func(*http.Request, error) { told.Add(1) }})
		send := func(client string, way func(*http.Request) *http.Request) {
			r, w := httptest.NewRequest(http.MethodGet, "http://localhost/api/me", nil), httptest.NewRecorder()
			r.Header.Set("X-Forwarded-For", client)
			if handler.ServeHTTP(w, way(r)); w.Code == http.StatusTooManyRequests && w.Header().Get("Retry-After") == "1" {
				refused.Add(1)
			}
		}
		byProxy := func(r *http.Request) *http.Request { r.RemoteAddr = "10.0.0.1:80"; return r }
		for range 5 * maxPerSecond {
			send("192.0.2.1", byProxy)
		}
		var flood sync.WaitGroup
		for range maxPerSecond + 7 {
			flood.Go(func() { send("192.0.2.1", byProxy) })
		}
		synctest.Wait()
		send("192.0.2.2", byProxy)
		send("192.0.2.1", bySocket) // a page's own calls, which were counted as that page
		if flood.Wait(); refused.Load() != 7 || told.Load() != 7 {
			t.Errorf("%d were refused and %d were told of, not 7", refused.Load(), told.Load())
		}
	})
}
