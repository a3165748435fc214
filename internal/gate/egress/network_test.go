package egress_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/gate/egress"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

// publicIP stands for a host on the internet. No packet is sent to it, nor to
// any other address in these tests: the dialer maps them to loopback listeners.
const publicIP = "93.184.216.34"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want it to hold %q", fmt.Sprint(got), want)
	}
}

func rules(texts ...string) []spec.Rule {
	var list []spec.Rule
	for _, text := range texts {
		list = append(list, must(spec.ParseRule(text)))
	}
	return list
}

func allow(origin netpolicy.Origin, texts ...string) netpolicy.Policy {
	return must(netpolicy.NewPolicy(spec.Egress{Presets: []string{}, Allow: rules(texts...)}, origin))
}

// network is a gate, a made-up internet behind it and a sandbox's link in front.
// Set its maps before the first call.
type network struct {
	t       *testing.T
	gate    *egress.Gate
	sandbox *link.Conn

	dns       map[string][]string // any other name is publicIP
	routes    map[string]string   // address:port to a loopback listener, or "silent"
	proxies   map[string]string   // by scheme
	listeners []netip.AddrPort

	mu       sync.Mutex
	policy   netpolicy.Policy
	resolved []string
	dialled  []string
	refusals []netpolicy.Refusal
}

func newNetwork(t *testing.T, policy netpolicy.Policy) *network {
	n := &network{t: t, policy: policy, dns: map[string][]string{}, routes: map[string]string{}, proxies: map[string]string{}}
	n.gate = egress.New(egress.Options{Resolver: n, Dialer: n, Proxy: n.proxy, Listeners: func() []netip.AddrPort { return n.listeners }})
	mux := link.Mux{}
	n.gate.Handle(mux, func() netpolicy.Policy {
		n.mu.Lock()
		defer n.mu.Unlock()
		return n.policy
	}, func(r netpolicy.Refusal) { record(n, &n.refusals, r) })

	_, private, err := ed25519.GenerateKey(nil)
	key := must(ssh.NewSignerFromKey(must(private, err)))
	accepted := make(chan *link.Conn)
	agent := listen(t, func(conn net.Conn) {
		sandbox := must(link.Accept(t.Context(), conn, key, key.PublicKey(), nil))
		accepted <- sandbox
		<-sandbox.Done()
	})
	server := must(link.Connect(t.Context(), must(net.Dial("tcp", agent)), key, mux))
	t.Cleanup(func() { _ = server.Close() })
	n.sandbox = <-accepted
	return n
}

func record[T any](n *network, list *[]T, value T) {
	n.mu.Lock()
	defer n.mu.Unlock()
	*list = append(*list, value)
}

func recorded[T any](n *network, list *[]T) []T {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(*list)
}

func (n *network) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	record(n, &n.resolved, host)
	texts, listed := n.dns[host]
	if !listed {
		texts = []string{publicIP}
	} else if texts == nil {
		return nil, &net.DNSError{Name: host, Server: "10.0.0.53:53", IsNotFound: true}
	}
	var addresses []netip.Addr
	for _, text := range texts {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses, nil
}

func (n *network) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	record(n, &n.dialled, address)
	switch to := n.routes[address]; to {
	case "":
		return nil, fmt.Errorf("dial %s: %w", address, syscall.ECONNREFUSED)
	case "silent":
		<-ctx.Done()
		return nil, ctx.Err()
	default:
		return net.Dial("tcp", to)
	}
}

func (n *network) proxy(r *http.Request) (*url.URL, error) {
	if text := n.proxies[r.URL.Scheme]; text != "" && r.URL.Hostname() != "direct.test" {
		return url.Parse(text)
	}
	return nil, nil
}

// listen serves each connection to a new loopback port.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// mirror answers once its input has ended, with that input.
func mirror(conn net.Conn) {
	input, _ := io.ReadAll(conn)
	_, _ = conn.Write(input)
}

// web puts real HTTP and HTTPS servers at publicIP.
func (n *network) web(handler http.HandlerFunc) {
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	n.t.Cleanup(plain.Close)
	n.t.Cleanup(secure.Close)
	n.routes[publicIP+":80"], n.routes[publicIP+":443"] = plain.Listener.Addr().String(), secure.Listener.Addr().String()
}

func describe(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s%s %s", r.Proto, r.Host, r.URL, body)
}

// conn is a stream in the form that net/http and crypto/tls want.
type conn struct {
	*link.Stream
	unused
}

type unused struct{ net.Conn }

func (n *network) dial(address string) (conn, error) {
	rule := must(spec.ParseRule(address))
	_, stream, err := link.Egress.Open(n.t.Context(), n.sandbox, link.Destination{Host: rule.Host, Port: rule.Port})
	if err != nil {
		return conn{}, err
	}
	return conn{stream, unused{deadlineless()}}, nil
}

func deadlineless() net.Conn {
	a, _ := net.Pipe()
	return a
}

// exchange sends input, half-closes, and returns all that comes back.
func (n *network) exchange(address, input string) string {
	c := must(n.dial(address))
	defer c.Close()
	go func() {
		_, _ = io.WriteString(c, input)
		_ = c.CloseWrite()
	}()
	return string(must(io.ReadAll(c)))
}

func (n *network) client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext:       func(_ context.Context, _, address string) (net.Conn, error) { return n.dial(address) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		ForceAttemptHTTP2: true,
	}}
}

// fetch returns the body of the answer, or the error's text.
func fetch(client *http.Client, request *http.Request) string {
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func (n *network) get(url string) string {
	return fetch(n.client(), must(http.NewRequest(http.MethodGet, url, nil)))
}
