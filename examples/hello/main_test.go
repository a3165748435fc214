package main

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// This test talks to the running server, as `hangar sb verify` finds it.
func TestAnEntryJoinsTheSeededOnes(t *testing.T) {
	signed, err := http.PostForm("http://"+address, url.Values{"entry": {"Hello from a test."}})
	if err != nil {
		t.Fatal(err)
	}
	defer signed.Body.Close()

	page, err := http.Get("http://" + address)
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	text, err := io.ReadAll(page.Body)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(string(text), "First!\n") || !strings.HasSuffix(string(text), "Hello from a test.\n") {
		t.Errorf("the book reads:\n%s", text)
	}
}
