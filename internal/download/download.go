// Package download fetches files from their makers' addresses, by way of this machine's
// mirrors, npm settings and proxy. The server uses it, and so does `hangar pack publish`.
package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/fault"
)

// MirrorsSetting is the variable that [ParseMirrors] reads.
const MirrorsSetting = "HANGAR_PACK_MIRRORS"

// stallTimeout ends a download that has gone silent. A slow one may take any time.
const stallTimeout = 30 * time.Second

var errStalled = errors.New("it has stopped answering")

// Options is what New needs.
type Options struct {
	// Mirrors maps a host or a registry to the address that is asked in its place.
	Mirrors map[string]string
	// Environ is as os.Environ gives it, and leads to the settings of npm and conda.
	Environ []string
	// Roots returns the authorities to trust. If it is nil, those are the machine's.
	Roots func() *x509.CertPool
}

// Client is safe for concurrent use.
type Client struct {
	options    Options
	registries map[string]func() string
}

// New reads and runs nothing yet.
func New(options Options) *Client { return &Client{options, registries(options.Environ)} }

// ParseMirrors reads Options.Mirrors from a JSON object. Its error never repeats an address, which may hold a password.
func ParseMirrors(text string) (mirrors map[string]string, _ error) {
	if text != "" && json.Unmarshal([]byte(text), &mirrors) != nil {
		return nil, errors.New(`it is not a JSON object such as {"conda": "https://mirror.example.com/conda"}`)
	}
	for host, mirror := range mirrors {
		if _, ok := webAddress(mirror); !ok || strings.Contains(host, "/") {
			return nil, fmt.Errorf("%q is not npm, conda or a host, with a mirror that starts with https:// or http://", host)
		}
	}
	return mirrors, nil
}

func webAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && address.Host != "" && (address.Scheme == "https" || address.Scheme == "http")
}

// Open returns a file and its size, or -1 if that is unknown. A mirror may be plain HTTP, so the caller must check a sum.
func (c *Client) Open(ctx context.Context, address string) (io.ReadCloser, int64, error) {
	request, err := c.request(address)
	if err != nil {
		return nil, 0, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true}
	if c.options.Roots != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: c.options.Roots()}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	b := &body{host: request.URL.Host, cancel: cancel, stall: time.AfterFunc(stallTimeout, func() { cancel(errStalled) })}
	response, err := (&http.Client{Transport: transport}).Do(request.WithContext(ctx)) //nolint:bodyclose // b closes it
	b.stall.Stop()
	if err != nil {
		cancel(nil)
		return nil, 0, b.failed(errors.Unwrap(err)) // the wrapping would repeat the address
	}
	if b.ReadCloser = response.Body; response.StatusCode != http.StatusOK {
		_ = b.Close()
		return nil, 0, b.failed(fmt.Errorf("it answers %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	}
	return b, response.ContentLength, nil
}

func (c *Client) request(address string) (*http.Request, error) {
	host, path, _ := strings.Cut(address, ":")
	registry := c.registries[host]
	if registry == nil {
		host, path, _ = strings.Cut(strings.TrimPrefix(path, "//"), "/")
	}
	mirror := c.options.Mirrors[host]
	var settings npmSettings
	if host == npm {
		settings = readNPM(c.options.Environ)
		mirror = cmp.Or(mirror, settings.registry(path))
	}
	if mirror == "" && registry != nil {
		mirror = registry()
	}
	if mirror != "" {
		address = strings.TrimSuffix(mirror, "/") + "/" + path
	}
	target, ok := webAddress(address)
	if !ok {
		return nil, fault.Invalid.Errorf("the registry of %s is not a web address", host).Hint("Check `npm config get registry`.")
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"User-Agent": {"hangar"}}}
	if login := settings.login(target); login != "" {
		request.Header.Set("Authorization", login)
	}
	return request, nil
}

// body gives up on a silent host.
type body struct {
	io.ReadCloser
	host   string
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func (b *body) Read(p []byte) (int, error) {
	b.stall.Reset(stallTimeout)
	defer b.stall.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.failed(err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func (b *body) failed(cause error) error {
	return fault.Failed.Errorf("cannot download from %s: %w", b.host, cause).
		Hint("Check the network, HTTPS_PROXY and npm's registry, or name a mirror in %s.", MirrorsSetting)
}
