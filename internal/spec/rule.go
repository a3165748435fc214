package spec

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hangar/hangar/internal/fault"
)

const ruleForms = "Write host, host:port, *.domain, address:port or name:port=address:port."

// Rule names what a sandbox may reach. In JSON it is its text.
type Rule struct {
	// Host is as [ParseHost] returns it, or "*." and a domain.
	Host string
	// Port is 0 for ports 80 and 443.
	Port uint16
	// Target, if valid, is where connections go in place of what Host resolves to.
	Target netip.AddrPort
}

// ParseRule reads a rule. A URL that names no more than a host and a port is
// taken as those.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "://") {
		return parseURLRule(text)
	}
	from, to, redirected := strings.Cut(text, "=")
	rule, err := parseHostPort(from)
	if err != nil || !redirected {
		return rule, err
	}
	target, err := parseHostPort(to)
	_, fromAddress := rule.Address()
	address, toAddress := target.Address()
	if err != nil || !toAddress || fromAddress || rule.Port == 0 || rule.Wildcard() {
		return Rule{}, fault.Invalid.Errorf("%s is not name:port=address:port", quote(text)).
			Hint("Write one name and one IP address, each with its port, as in db.test:5432=127.0.0.1:5432.")
	}
	rule.Target = netip.AddrPortFrom(address, target.Port)
	return rule, nil
}

func parseURLRule(text string) (Rule, error) {
	u, err := url.Parse(text)
	if err != nil {
		// The text is left out, since it may hold a password.
		return Rule{}, fault.Invalid.Errorf("a rule is not a URL").Hint(ruleForms)
	}
	rule, err := parseHostPort(u.Host)
	switch {
	case err != nil:
		return Rule{}, err
	case rule.Port == 0 && u.Scheme != "http" && u.Scheme != "https":
		return Rule{}, fault.Invalid.Errorf("the URL for %s has no port", rule).Hint("Write %s:PORT.", rule)
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return Rule{}, fault.Invalid.Errorf("a rule cannot be limited to a path or a user").Hint("Write %s to allow the whole host.", rule)
	}
	return rule, nil
}

func parseHostPort(text string) (Rule, error) {
	var rule Rule
	host := text
	if h, port, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Rule{}, fault.Invalid.Errorf("%s has no valid port", quote(text)).Hint("Write one port from 1 to 65535 in each rule.")
		}
		host, rule.Port = h, uint16(n)
	}
	if host == "*" {
		return Rule{}, fault.Invalid.Errorf("* is not a rule").Hint("To reach any public address, set egress.mode to open.")
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	var err error
	if rule.Host, err = ParseHost(domain); err != nil {
		return Rule{}, err
	}
	switch address, isAddress := rule.Address(); {
	case isAddress && wildcard:
		return Rule{}, fault.Invalid.Errorf("%s puts * before an address", quote(text)).Hint(ruleForms)
	case isAddress && rule.Port == 0:
		return Rule{}, fault.Invalid.Errorf("the address %s needs a port", address).Hint("Write it as %s.", netip.AddrPortFrom(address, 443))
	case wildcard:
		rule.Host = "*." + rule.Host
	}
	return rule, nil
}

var (
	hostName = lazy(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}$`)
	// Some resolvers read 127.1 and 0x7f000001 as addresses.
	endsInNumber = lazy(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// ParseHost returns the one spelling of a DNS name or an IP address: small
// letters, no final dot, no brackets, and IPv4 as IPv4. It is safe to show.
func ParseHost(text string) (string, error) {
	bare := text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		bare = text[1 : len(text)-1]
	}
	if address, err := netip.ParseAddr(bare); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	hint := ruleForms
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		hint = "Write an international name in its xn-- form."
	} else if len(name) <= 253 && hostName.MatchString(name) && !endsInNumber.MatchString(name) {
		return name, nil
	}
	return "", fault.Invalid.Errorf("%s is not a host name or an address", quote(text)).Hint("%s", hint)
}

// Wildcard says whether the rule is *.domain.
func (r Rule) Wildcard() bool { return strings.HasPrefix(r.Host, "*.") }

// Address returns Host as an address, if it is one.
func (r Rule) Address() (netip.Addr, bool) {
	address, err := netip.ParseAddr(r.Host)
	return address, err == nil
}

// Ports lists the ports that the rule admits.
func (r Rule) Ports() []uint16 {
	if r.Port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{r.Port}
}

// MatchesHost says whether the rule names host, which comes from [ParseHost].
// *.domain names all that is under the domain, at any depth, but not the domain.
func (r Rule) MatchesHost(host string) bool {
	if r.Wildcard() {
		return strings.HasSuffix(host, r.Host[1:])
	}
	return host == r.Host
}

// Matches says whether the rule admits host, which comes from [ParseHost], on port.
func (r Rule) Matches(host string, port uint16) bool {
	return r.MatchesHost(host) && slices.Contains(r.Ports(), port)
}

// String gives the text that ParseRule reads back.
func (r Rule) String() string {
	text := r.Host
	if r.Port != 0 {
		text = net.JoinHostPort(r.Host, strconv.Itoa(int(r.Port)))
	}
	if r.Target.IsValid() {
		text += "=" + r.Target.String()
	}
	return text
}

// MarshalText is String.
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is ParseRule.
func (r *Rule) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRule(string(text))
	return err
}
