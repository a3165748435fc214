package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hangar/hangar/internal/netpolicy"
)

// proxyFor returns the server's proxy for a route, if it has one. Many proxies
// tunnel to port 443 only, so plain HTTP is forwarded where a proxy is set for it.
func (g *Gate) proxyFor(r route) (proxy *url.URL, forwards bool, err error) {
	// A proxy would take these for its own machine. Without it they meet the address check.
	if r.direct || r.reach == netpolicy.Local || strings.HasSuffix("."+r.host, ".localhost") || r.host == "metadata.google.internal" {
		return nil, false, nil
	}
	ask := func(scheme string) (*url.URL, error) {
		return g.options.Proxy(&http.Request{URL: &url.URL{Scheme: scheme, Host: netpolicy.HostPort(r.host, r.port)}})
	}
	if r.port == 80 {
		proxy, err = ask("http")
		forwards = proxy != nil && r.inspected
	}
	if proxy == nil && err == nil {
		proxy, err = ask("https")
	}
	if err != nil || proxy != nil && proxy.Scheme != "http" && proxy.Scheme != "https" {
		// The setting is left out, since it may hold a password.
		return nil, false, errors.New("the server's proxy setting is not an http:// or https:// URL")
	}
	return proxy, forwards, nil
}

func (g *Gate) throughProxy(ctx context.Context, proxy *url.URL, forwards bool, r route) (*upstream, error) {
	conn, err := g.options.Dialer.DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxy.Scheme)))
	if err != nil {
		return nil, fmt.Errorf("the server's proxy: %w", plain(err))
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	if forwards {
		return &upstream{Conn: conn, from: conn, proxy: proxy}, nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	from, err := tunnel(conn, proxy, netpolicy.HostPort(r.host, r.port))
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the server's proxy: %w", plain(err))
	}
	return &upstream{Conn: conn, from: from}, nil
}

// tunnel asks for a tunnel and returns what comes out of it.
func tunnel(conn net.Conn, proxy *url.URL, target string) (io.Reader, error) {
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", target, proxyAuthorization(proxy)); err != nil {
		return nil, err
	}
	from := bufio.NewReader(conn)
	response, err := http.ReadResponse(from, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return from, nil
}

// proxyAuthorization is a whole header line, or "".
func proxyAuthorization(proxy *url.URL) string {
	if proxy.User == nil {
		return ""
	}
	password, _ := proxy.User.Password()
	return "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
}
