package egress_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

// splitter sends the first TLS record as many of three bytes each.
type splitter struct {
	net.Conn
	done bool
}

func (s *splitter) Write(p []byte) (int, error) {
	if s.done {
		return s.Conn.Write(p)
	}
	s.done = true
	for rest := p[5:]; len(rest) > 0; {
		n := min(3, len(rest))
		if _, err := s.Conn.Write(append([]byte{p[0], p[1], p[2], 0, byte(n)}, rest[:n]...)); err != nil {
			return 0, err
		}
		rest = rest[n:]
	}
	return len(p), nil
}

func TestTheTLSNameMustMatchTheRule(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "*.a.test", "b.test", "x.a.test:8443", publicIP+":443"))
	n.web(describe)
	n.routes[publicIP+":8443"] = n.routes[publicIP+":443"]
	for _, c := range []struct{ address, name, refused string }{
		{"x.a.test:443", "X.a.test", ""},
		{"x.a.test:443", "y.a.test", ""},
		{"x.a.test:443", "b.test", "b.test:443: it is the TLS name on a connection to x.a.test"},
		{"x.a.test:443", "", "x.a.test:443: it has no TLS name"},
		{"x.a.test:8443", "", ""},
		{"x.a.test:8443", "evil.test", "evil.test:8443"},
		{publicIP + ":443", "", ""},
		{publicIP + ":443", "evil.test", "evil.test:443"},
	} {
		for _, whole := range []bool{true, false} {
			client := tls.Client(&splitter{must(n.dial(c.address)), whole}, &tls.Config{ServerName: c.name, InsecureSkipVerify: true})
			if err := client.Handshake(); c.refused == "" {
				equal(t, err, nil)
			} else {
				contains(t, err, "access denied")
				refusals := recorded(n, &n.refusals)
				contains(t, refusals[len(refusals)-1], c.refused)
			}
			_ = client.Close()
		}
	}
}

func TestEveryRequestOnAConnectionIsChecked(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "a.test", "a.test:8080"))
	n.web(describe)
	n.routes[publicIP+":8080"] = n.routes[publicIP+":80"]
	decoy := strings.Repeat("GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n", 9999)
	for _, host := range []string{"a.test", "a.test:8080"} {
		client, url := n.client(), "http://"+host+"/"
		for _, body := range []io.Reader{strings.NewReader(decoy), io.MultiReader(strings.NewReader(decoy))} { // sized, then chunked
			if fetch(client, must(http.NewRequest(http.MethodPost, url, body))) != "HTTP/1.1 "+host+"/ "+decoy {
				t.Errorf("%s: a body of type %T was changed", host, body)
			}
		}
		request := must(http.NewRequest(http.MethodGet, url, nil))
		request.Host = "evil.test"
		contains(t, fetch(client, request), "it is the HTTP Host on a connection to a.test")
	}
	equal(t, len(recorded(n, &n.dialled)), 2)
}

func TestWhatReachesAWebPort(t *testing.T) {
	const (
		get     = "GET / HTTP/1.1\r\nHost: a.test\r\n"
		upgrade = get + "Upgrade: websocket\r\n\r\n"
		evil    = "GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n"
	)
	n := newNetwork(t, allow(netpolicy.Admin, "a.test"))
	n.routes[publicIP+":80"] = listen(t, mirror)
	for _, passes := range []string{
		"PROPFIND /ü?%zz HTTP/1.0\r\nhOsT:A.TEST:80 \r\nx-y: \xff\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
		get + "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nSum: 1\r\n\r\n" + get + "\r\n",
		upgrade + "\x81\x82mask\n\x00",
	} {
		equal(t, n.exchange("a.test:80", passes), passes)
	}
	for _, c := range []struct{ passes, refused, reason string }{
		{"", "\r\n" + evil, "evil.test:80"},
		{upgrade, evil, "evil.test:80"},
		{get + "\r\n", "\x81\x82mask", "neither TLS nor HTTP"},
		{"", "GET http://evil.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", "evil.test:80"},
		{"", "GET http://a.test/ HTTP/1.1\r\nHost: evil.test\r\n\r\n", "evil.test:80"},
		{"", "GET / HTTP/1.1\r\nHost: a.test:80@evil.test\r\n\r\n", netpolicy.InvalidHost},
		{"", "GET / HTTP/1.0\r\n\r\n", "no HTTP Host"},
		{"", get + "Host: evil.test\r\n\r\n", "more than one Host"},
		{"", get + "Host : evil.test\r\n\r\n", "malformed header"},
		{"", get + "X: y\rHost: evil.test\r\n\r\n", "malformed header"},
		{"", get + " .evil.test\r\n\r\n", "malformed header"},
		{"", get + "Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n", "ambiguous"},
		{"", get + "Content-Length: +9\r\n\r\n", "ambiguous"},
		{"", get + strings.Repeat("X: y\r\n", 20000), "over 64 KiB"},
		{"", "GET /" + strings.Repeat("x", 40000), "over 32 KiB"},
		{"", "CONNECT a.test:80 HTTP/1.1\r\nHost: a.test\r\n\r\n", "CONNECT"},
		{"", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "neither TLS nor HTTP"},
		{"", "SSH-2.0-x\r\n", "neither TLS nor HTTP"},
	} {
		passed, answer, _ := strings.Cut(n.exchange("a.test:80", c.passes+c.refused), "HTTP/1.1 403 Forbidden")
		equal(t, passed, c.passes)
		contains(t, answer, c.reason)
	}
}

func TestAHeadPassesBeforeItsBodyIsSent(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "a.test"))
	n.web(describe)
	c := must(n.dial("a.test:80"))
	defer c.Close()
	fmt.Fprint(c, "PUT / HTTP/1.1\r\nHost: a.test\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	contains(t, must(bufio.NewReader(c).ReadString('\n')), "100 Continue")
}

func TestOtherProtocolsPassOnANamedPortWhoeverSpeaksFirst(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "db.test:3306"))
	n.routes[publicIP+":3306"] = listen(t, func(conn net.Conn) {
		fmt.Fprint(conn, "hello\n")
		_, _ = io.Copy(conn, conn)
	})
	for _, message := range []string{"SSH-2.0-x\r\n", "\x00", "\x16\x03\x00\x01", "PING", "GET key\r\n", "PRI * HTTP/2.0\r\n"} {
		c := must(n.dial("db.test:3306"))
		stuck := time.AfterFunc(time.Minute, func() { _ = c.Close() })
		from := bufio.NewReader(c)
		equal(t, must(from.ReadString('\n')), "hello\n")
		fmt.Fprint(c, message)
		equal(t, string(must(from.Peek(len(message)))), message)
		stuck.Stop()
	}
}

func TestTheOpenModeLooksAtNothing(t *testing.T) {
	n := newNetwork(t, netpolicy.Policy{Mode: spec.Open})
	n.routes[publicIP+":443"] = listen(t, mirror)
	equal(t, n.exchange("any.test:443", "\x00anything"), "\x00anything")
}
