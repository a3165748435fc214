package spec_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/hangar/hangar/internal/spec"
)

// Whatever the input, it gives problems that are safe to print, or a value that
// survives being stored as JSON.
func FuzzParse(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/repo-file.yaml")))
	f.Add(must(os.ReadFile("testdata/environment-spec.yaml")))
	f.Add(must(os.ReadFile("testdata/every-field.yaml")))
	for _, seed := range []string{"", "a: &a [*a]", "&a ports: []\nports: [1]", "? [a]\n: b", "terminals: [~, 1, {}]", `{"name": "\u001b"}`, "name: e\nmcp: {a: [~, {b: ~}]}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := spec.ParseRepoFile("f", data)
		checkOutcome(t, file, err)
		environment, err := spec.ParseEnvironment("f", data)
		checkOutcome(t, environment, err)
		if err == nil {
			written := must(must(spec.ParseLayer("f", data)).YAML())
			if len(written) <= spec.MaxFileSize {
				equal(t, must(spec.ParseEnvironment("f", written)), environment)
			}
		}
	})
}

func checkOutcome[T any](t *testing.T, value *T, err error) {
	if err == nil {
		var stored T
		if err := json.Unmarshal(must(json.Marshal(value)), &stored); err != nil {
			t.Fatal(err)
		}
		equal(t, &stored, value)
		return
	}
	problems, _ := errors.AsType[spec.Problems](err)
	if len(problems) == 0 || value != nil {
		t.Fatalf("got %v and %v", value, err)
	}
	for _, problem := range problems {
		if text := problem.String(); len(text) > 2000 || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("not fit to print: %q", text)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"a.test", "*.a.test:1", "https://a.test/", "[::1]:80", "a:1=1.2.3.4:5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := spec.ParseRule(text); err == nil {
			equal(t, must(spec.ParseRule(rule.String())), rule)
		}
	})
}
