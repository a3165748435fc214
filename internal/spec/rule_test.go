package spec_test

import (
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

func TestRulesHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"B.Test.":                     "b.test",
		"*.C.test:8443":               "*.c.test:8443",
		"https://d.test/":             "d.test",
		"HTTP://*.d.test":             "*.d.test",
		"ssh://d.test:22":             "d.test:22",
		"10.0.0.1:5432":               "10.0.0.1:5432",
		"[::ffff:10.0.0.1]:80":        "10.0.0.1:80",
		"[FD00:0::1]:80":              "[fd00::1]:80",
		"DB.test:5432=127.0.0.1:6543": "db.test:5432=127.0.0.1:6543",
	} {
		if rule, err := spec.ParseRule(text); err != nil || rule.String() != want {
			t.Errorf("%q: got %q, %v", text, rule, err)
		}
	}
}

func TestBadRulesAreRefusedWithAHint(t *testing.T) {
	for text, hint := range map[string]string{
		"":                              "Write host",
		"*":                             "egress.mode to open",
		"a.*.test":                      "*.domain",
		"*a.test":                       "*.domain",
		".a.test":                       "*.domain",
		"a.test b.test":                 "Write host",
		"a.test:0":                      "1 to 65535",
		"a.test:80-90":                  "one port",
		"10.0.0.1":                      "10.0.0.1:443",
		"::1":                           "[::1]:443",
		"10.0.0.0/8":                    "Write host",
		"*.10.0.0.1:80":                 "Write host",
		"127.1:80":                      "Write host",
		"0x7f000001:80":                 "Write host",
		"[fe80::1%eth0]:80":             "Write host",
		"bücher.test":                   "xn--",
		"\u212a.test":                   "xn--", // the Kelvin sign, whose small form is k
		"https://d.test/simple/":        "Write d.test to allow the whole host",
		"https://me:secret@d.test":      "Write d.test",
		"https://me:secret@d.test:x":    "Write host",
		"ssh://d.test":                  "d.test:PORT",
		"a.test=127.0.0.1:80":           "each with its port",
		"a.test:80=b.test:80":           "one IP address",
		"*.a.test:80=127.0.0.1:80":      "one name",
		strings.Repeat("a.", 127) + "a": "Write host",
	} {
		_, err := spec.ParseRule(text)
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(fault.HintOf(err), hint) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, hint %q", text, err, fault.HintOf(err))
		}
	}
}

func TestPresetsAreValidDomainRules(t *testing.T) {
	var shared []string
	for _, rule := range append(spec.PresetRules("packages"), spec.PresetRules("github")...) {
		if _, isAddress := rule.Address(); isAddress || must(spec.ParseRule(rule.String())) != rule {
			t.Errorf("%q is not a domain rule in its one spelling", rule)
		}
		if rule.SharedStorage() {
			shared = append(shared, rule.Host)
		}
	}
	equal(t, shared, []string{"storage.googleapis.com"})
}
