package netpolicy

import (
	"net/netip"
	"slices"
)

// Reach orders addresses by the trust that it takes to connect to them.
type Reach int

// The reaches, nearest to anyone first.
const (
	Public  Reach = iota
	Private       // a company's network, and all else that is not the internet
	Local         // this machine, its link, and a cloud's metadata service
)

func (r Reach) String() string {
	return [...]string{"a public address", "a non-public address", "a loopback, link-local or metadata address"}[r]
}

var (
	localRanges = prefixes(
		"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "255.255.255.255/32",
		"::/127", "fe80::/10", "ff00::/8",
		// Metadata outside link-local: Alibaba, Azure, Oracle, AWS, Google.
		"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128",
		// Teredo and a site's own NAT64 hold an IPv4 address that could be any of these.
		"2001::/32", "64:ff9b:1::/48",
	)
	privateRanges = prefixes(
		"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"2001::/23", "2001:db8::/32", "3fff::/20",
	)
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// IPv4 in the last four bytes: compatible, translated and NAT64.
	endsInIPv4 = prefixes("::/96", "::ffff:0:0:0/96", "64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) []netip.Prefix {
	list := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParsePrefix(text)
	}
	return list
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// ReachOf classifies an address.
func ReachOf(address netip.Addr) Reach {
	address = address.Unmap().WithZone("")
	if !address.IsValid() || within(localRanges, address) {
		return Local
	}
	if inner, ok := embeddedIPv4(address); ok {
		return max(Private, ReachOf(inner))
	}
	if within(privateRanges, address) || address.Is6() && !globalIPv6.Contains(address) {
		return Private
	}
	return Public
}

func embeddedIPv4(address netip.Addr) (netip.Addr, bool) {
	b := address.As16()
	isatap := address.Is6() && b[8]&^2 == 0 && [3]byte(b[9:12]) == [3]byte{0, 0x5e, 0xfe}
	switch {
	case sixToFour.Contains(address):
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case isatap || within(endsInIPv4, address):
		return netip.AddrFrom4([4]byte(b[12:])), true
	}
	return netip.Addr{}, false
}
