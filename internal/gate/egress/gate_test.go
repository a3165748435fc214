package egress_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

func TestARedirectIsRefusedByNameUntilARuleIsAdded(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "mod.test"))
	n.web(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "mod.test" {
			http.Redirect(w, r, "https://blob.test/big.zip", http.StatusFound)
			return
		}
		describe(w, r)
	})
	contains(t, n.get("http://mod.test/"), "hangar-agent env request egress blob.test:443 --why")
	equal(t, recorded(n, &n.refusals), []netpolicy.Refusal{{Host: "blob.test", Port: 443, Reason: "no rule allows it"}})
	equal(t, recorded(n, &n.resolved), []string{"mod.test"})

	n.mu.Lock()
	n.policy = must(n.policy.With(netpolicy.Member, rules("blob.test")...))
	n.mu.Unlock()
	equal(t, n.get("https://mod.test/"), "HTTP/2.0 blob.test/big.zip ")
}

func TestLookupAnswersFromThePolicyAlone(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "*.a.test", "db.a.test:5432"))
	equal(t, must(link.Lookup.Do(t.Context(), n.sandbox, link.Host{Host: "DB.a.test."})), []uint16{80, 443, 5432})
	for _, host := range []string{"b.test", "\x1b[2J.a.test", strings.Repeat("a.", 9999) + "a.test"} {
		_, err := link.Lookup.Do(t.Context(), n.sandbox, link.Host{Host: host})
		contains(t, err, "hangar refused")
	}
	invalid := netpolicy.Refusal{Host: netpolicy.InvalidHost, Reason: "it is not a host name or an address"}
	equal(t, recorded(n, &n.refusals), []netpolicy.Refusal{{Host: "b.test", Reason: "no rule allows it"}, invalid, invalid})
	equal(t, len(recorded(n, &n.resolved)), 0)
}

func TestHowFarEachKindOfRuleReaches(t *testing.T) {
	addresses := []string{
		publicIP + " 2606:2800:220:1::1 ::ffff:" + publicIP,
		`10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 198.18.0.1 240.0.0.1 fd12::1 fec0::1 2001:db8::1
			::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b::5db8:d822 2002:5db8:d822::1`,
		`127.0.0.1 127.9.9.9 0.0.0.0 :: ::1 169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 fe80::1%eth0 224.0.0.1
			::ffff:127.0.0.1 ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::1 2001::1 2606:2800::5efe:7f00:1`,
	}
	const publicOnly, privateToo = 0, 1
	for name, c := range map[string]struct {
		policy netpolicy.Policy
		reach  int
	}{
		"preset":           {must(netpolicy.NewPolicy(spec.Egress{}, netpolicy.Admin)), privateToo},
		"admin's host":     {allow(netpolicy.Admin, "pypi.org:443"), privateToo},
		"admin's wildcard": {allow(netpolicy.Admin, "*.org"), publicOnly},
		"member's host":    {allow(netpolicy.Member, "pypi.org"), publicOnly},
		"open":             {netpolicy.Policy{Mode: spec.Open}, publicOnly},
	} {
		n := newNetwork(t, c.policy)
		for class, list := range addresses {
			for address := range strings.FieldsSeq(list) {
				n.dns["pypi.org"] = []string{address}
				before := len(recorded(n, &n.dialled))
				_, err := n.dial("pypi.org:443")
				dialled, refused := len(recorded(n, &n.dialled)) > before, strings.Contains(err.Error(), "hangar refused")
				if dialled != (class <= c.reach) || refused == dialled {
					t.Errorf("%s, %s: dialled %v, and got %v", name, address, dialled, err)
				}
			}
		}
	}
}

func TestOnlyCheckedAddressesAreDialledAndASilentOneIsPassedOver(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Member, "a.test:7"))
	n.dns["a.test"] = []string{"127.0.0.1", "2606:2800::1", "10.0.0.1", "93.184.216.35", publicIP}
	n.routes["[2606:2800::1]:7"], n.routes[publicIP+":7"] = "silent", listen(t, mirror)
	equal(t, n.exchange("a.test:7", "hello"), "hello")
	for _, address := range recorded(n, &n.dialled) {
		contains(t, "[2606:2800::1]:7 93.184.216.35:7 "+publicIP+":7", address)
	}
	equal(t, recorded(n, &n.resolved), []string{"a.test"})
}

func TestAnAdminsAddressReachesLoopbackButNeverHangar(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "127.0.0.1:7", "db.test:5432=127.0.0.1:7",
		"127.0.0.1:8787", "0.0.0.0:8787", "api.test:80=127.0.0.1:8787", "127.0.0.2:9000", "[::1]:9000"))
	n.listeners = []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:8787"), netip.MustParseAddrPort("[::]:9000")}
	n.routes["127.0.0.1:7"] = listen(t, mirror)
	equal(t, n.exchange("127.0.0.1:7", "one"), "one")
	equal(t, n.exchange("db.test:5432", "two"), "two")
	for _, address := range []string{"127.0.0.1:8787", "0.0.0.0:8787", "api.test:80", "127.0.0.2:9000", "[::1]:9000"} {
		_, err := n.dial(address)
		contains(t, err, "hangar itself")
	}
	equal(t, recorded(n, &n.dialled), []string{"127.0.0.1:7", "127.0.0.1:7"})
}

func TestAFailureToConnectIsNoRefusalAndHidesTheServersNetwork(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Admin, "down.test", "typo.test"))
	n.dns["down.test"], n.dns["typo.test"] = []string{"10.0.0.1"}, nil
	for address, cause := range map[string]string{"down.test:443": "connection refused", "typo.test:443": "no such host"} {
		_, err := n.dial(address)
		equal(t, err.Error(), "hangar allows "+address+" but could not connect to it: "+cause)
	}
	equal(t, len(recorded(n, &n.refusals)), 0)
}

func TestWhatWasSentBeforeHangingUpArrives(t *testing.T) {
	const size = 8 << 20
	n := newNetwork(t, allow(netpolicy.Admin, "a.test:7"))
	received := make(chan int64)
	n.routes[publicIP+":7"] = listen(t, func(conn net.Conn) { received <- must(io.Copy(io.Discard, conn)) })
	c := must(n.dial("a.test:7"))
	must(c.Write(make([]byte, size)))
	_ = c.Close()
	equal(t, <-received, int64(size))
}

// companyProxy wants a password, and tunnels only to port 443, where it speaks first.
func companyProxy(conn net.Conn) {
	from := bufio.NewReader(conn)
	r, err := http.ReadRequest(from)
	switch {
	case err != nil:
	case r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0":
		fmt.Fprint(conn, "HTTP/1.1 407 No\r\n\r\n")
	case r.Method != http.MethodConnect:
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nforwarded ", r.RequestURI)
	case r.URL.Port() != "443":
		fmt.Fprint(conn, "HTTP/1.1 403 No\r\n\r\n")
	default:
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", r.Host, " ")
		_, _ = io.Copy(conn, from)
	}
}

func TestTheServersProxyIsUsedAndGetsNames(t *testing.T) {
	n := newNetwork(t, allow(netpolicy.Member, "a.test:80", "a.test:443", "a.test:22", "direct.test:7", "localhost:443"))
	n.dns["localhost"] = []string{"127.0.0.1"}
	n.routes["proxy.test:3128"], n.routes[publicIP+":7"] = listen(t, companyProxy), listen(t, mirror)
	n.proxies["http"], n.proxies["https"] = "http://me:secret@proxy.test:3128", "http://me:secret@proxy.test:3128"

	equal(t, n.exchange("a.test:443", "SSH-2.0-x\r\n"), "a.test:443 SSH-2.0-x\r\n")
	equal(t, n.get("http://a.test/x?y"), "forwarded http://a.test/x?y")
	contains(t, n.exchange("a.test:80", "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n"), "hangar refused b.test:80")
	_, err := n.dial("a.test:22")
	contains(t, err, "the server's proxy: it answered 403 Forbidden")
	fetched := must(n.gate.DialPublic(t.Context(), "tcp", "b.test:443"))
	defer fetched.Close()
	equal(t, must(bufio.NewReader(fetched).ReadString(' ')), "b.test:443 ")
	equal(t, len(must(n.gate.ResolvePublic(t.Context(), "b.test"))), 0)
	equal(t, len(recorded(n, &n.resolved)), 0)

	equal(t, n.exchange("direct.test:7", "x"), "x")
	for _, address := range []string{"localhost:443", "10.0.0.1:443"} {
		_, err := n.gate.DialPublic(t.Context(), "tcp", address)
		equal(t, fault.KindOf(err), fault.Blocked)
		_, err = n.gate.ResolvePublic(t.Context(), strings.TrimSuffix(address, ":443"))
		equal(t, fault.KindOf(err), fault.Blocked)
	}
}

func TestTheServersOwnFetchesReachPublicAddressesOnly(t *testing.T) {
	n := newNetwork(t, netpolicy.Policy{})
	n.dns["inside.test"], n.dns["mixed.test"] = []string{"10.0.0.1"}, []string{"169.254.169.254", publicIP}
	n.web(describe)
	client := &http.Client{Transport: &http.Transport{DialContext: n.gate.DialPublic}}
	equal(t, fetch(client, must(http.NewRequest(http.MethodGet, "http://mixed.test/", nil))), "HTTP/1.1 mixed.test/ ")
	equal(t, must(n.gate.ResolvePublic(t.Context(), "mixed.test")), []netip.Addr{netip.MustParseAddr(publicIP)})
	for _, host := range []string{"inside.test", "127.0.0.1", "::ffff:169.254.169.254"} {
		_, dialErr := n.gate.DialPublic(t.Context(), "tcp", net.JoinHostPort(host, "80"))
		_, resolveErr := n.gate.ResolvePublic(t.Context(), host)
		equal(t, []fault.Kind{fault.KindOf(dialErr), fault.KindOf(resolveErr)}, []fault.Kind{fault.Blocked, fault.Blocked})
	}
	equal(t, recorded(n, &n.dialled), []string{publicIP + ":80"})
}
