package netpolicy_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

func TestAStoredPolicySaysWhichRuleDecides(t *testing.T) {
	written := must(netpolicy.NewPolicy(spec.Egress{Allow: rules("a.test", "B.test", "*.c.test", "https://d.test/", "db.test:5432")}, netpolicy.Admin))
	written = must(written.With(netpolicy.Member, rules("a.test", "x.c.test")...))
	var policy netpolicy.Policy
	if err := json.Unmarshal(must(json.Marshal(written)), &policy); err != nil {
		t.Fatal(err)
	}
	equal(t, policy, written)
	for _, c := range []struct {
		host   string
		port   uint16
		reason string
	}{
		{"A.test.", 80, "allowed by a.test (admin)"},
		{"b.test", 443, "allowed by b.test (admin)"},
		{"d.test", 443, "allowed by d.test (admin)"},
		{"x.y.c.test", 443, "allowed by *.c.test (admin)"},
		{"x.c.test", 443, "allowed by x.c.test (member)"},
		{"db.test", 5432, "allowed by db.test:5432 (admin)"},
		{"pypi.org", 443, "allowed by pypi.org (preset packages)"},
		{"codeload.github.com", 443, "allowed by codeload.github.com (preset github)"},
		{"c.test", 443, "no rule allows it"},
		{"evilc.test", 443, "no rule allows it"},
		{"x.a.test", 443, "no rule allows it"},
		{"a.test", 22, "no rule allows this port, only [80 443]"},
		{"db.test", 443, "no rule allows this port, only [5432]"},
		{"evil.test/.c.test", 443, "it is not a host name or an address"},
	} {
		decision := policy.Decide(c.host, c.port)
		if decision.Reason != c.reason || decision.Allowed != (decision.Rule != nil) {
			t.Errorf("%s:%d: got %+v", c.host, c.port, decision)
		}
	}
	contains(t, policy.Warnings(), "storage.googleapis.com (preset packages) is shared storage")
}

func TestModes(t *testing.T) {
	none := must(netpolicy.NewPolicy(spec.Egress{Mode: spec.None}, netpolicy.Admin))
	for _, policy := range []netpolicy.Policy{none, {}} {
		equal(t, policy.Decide("pypi.org", 443).Allowed, false)
		equal(t, len(policy.Ports("pypi.org")), 0)
	}
	_, err := none.With(netpolicy.Admin, rules("a.test")...)
	equal(t, fault.KindOf(err), fault.Blocked)

	open := must(netpolicy.NewPolicy(spec.Egress{Mode: spec.Open, Allow: rules("db.test:5432")}, netpolicy.Admin))
	equal(t, open.Decide("any.test", 9999).Allowed, true)
	equal(t, open.Decide(publicIP, 22).Allowed, true)
	equal(t, open.Decide("10.0.0.1", 80).Allowed, false)
	equal(t, open.Ports("any.test"), []uint16{22, 80, 443, 5432})
}

func TestOnlyAnAdminNamesANonPublicAddress(t *testing.T) {
	for _, text := range []string{"127.0.0.1:5432", "10.0.0.1:80", "a.test:80=" + publicIP + ":80"} {
		_, err := allow(netpolicy.Admin).With(netpolicy.Member, rules(text)...)
		equal(t, fault.KindOf(err), fault.Blocked)
	}
	equal(t, allow(netpolicy.Member, publicIP+":22").Decide(publicIP, 22).Allowed, true)
}

func TestAddingRulesLeavesTheOldPolicyAlone(t *testing.T) {
	old := allow(netpolicy.Admin, "a.test", "b.test", "c.test")
	one, two := must(old.With(netpolicy.Admin, rules("a.test", "one.test")...)), must(old.With(netpolicy.Admin, rules("two.test")...))
	equal(t, []int{len(old.Rules), len(one.Rules), len(two.Rules)}, []int{3, 4, 4})
	equal(t, one.Decide("one.test", 80).Allowed, true)
}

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
