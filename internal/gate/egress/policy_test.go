package egress_test

import (
	"encoding/json"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/gate/egress"
	"github.com/hangar/hangar/internal/spec"
)

func TestAStoredPolicySaysWhichRuleDecides(t *testing.T) {
	written := must(egress.NewPolicy(spec.Egress{Allow: rules("a.test", "B.test", "*.c.test", "https://d.test/", "db.test:5432")}, egress.Admin))
	written = must(written.With(egress.Member, rules("a.test", "x.c.test")...))
	var policy egress.Policy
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
	none := must(egress.NewPolicy(spec.Egress{Mode: spec.None}, egress.Admin))
	for _, policy := range []egress.Policy{none, {}} {
		equal(t, policy.Decide("pypi.org", 443).Allowed, false)
		equal(t, len(policy.Ports("pypi.org")), 0)
	}
	_, err := none.With(egress.Admin, rules("a.test")...)
	equal(t, fault.KindOf(err), fault.Blocked)

	open := must(egress.NewPolicy(spec.Egress{Mode: spec.Open, Allow: rules("db.test:5432")}, egress.Admin))
	equal(t, open.Decide("any.test", 9999).Allowed, true)
	equal(t, open.Decide(publicIP, 22).Allowed, true)
	equal(t, open.Decide("10.0.0.1", 80).Allowed, false)
	equal(t, open.Ports("any.test"), []uint16{22, 80, 443, 5432})
}

func TestOnlyAnAdminNamesANonPublicAddress(t *testing.T) {
	for _, text := range []string{"127.0.0.1:5432", "10.0.0.1:80", "a.test:80=" + publicIP + ":80"} {
		_, err := allow(egress.Admin).With(egress.Member, rules(text)...)
		equal(t, fault.KindOf(err), fault.Blocked)
	}
	equal(t, allow(egress.Member, publicIP+":22").Decide(publicIP, 22).Allowed, true)
}

func TestAddingRulesLeavesTheOldPolicyAlone(t *testing.T) {
	old := allow(egress.Admin, "a.test", "b.test", "c.test")
	one, two := must(old.With(egress.Admin, rules("a.test", "one.test")...)), must(old.With(egress.Admin, rules("two.test")...))
	equal(t, []int{len(old.Rules), len(one.Rules), len(two.Rules)}, []int{3, 4, 4})
	equal(t, one.Decide("one.test", 80).Allowed, true)
}
