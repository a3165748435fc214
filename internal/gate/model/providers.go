package model

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/harness"
)

// Providers is the way from the server to the models.
type Providers struct {
	upstreams map[string]string
	transport http.RoundTripper
}

// CheckUpstreams says whether these are base URLs by API.
func CheckUpstreams(upstreams map[string]string) error {
	for api, base := range upstreams {
		if !harness.API(api).Provider().Gateway {
			return fmt.Errorf("%q is neither anthropic nor openai", api)
		}
		if u, err := url.Parse(base); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(base, "?#") {
			return fmt.Errorf("%s needs a base URL such as https://%s, with no user or query", api, harness.API(api).Provider().Host)
		}
	}
	return nil
}

// NewProviders takes upstreams that have passed [CheckUpstreams]. An API that has none is called at its maker's.
func NewProviders(upstreams map[string]string) *Providers {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	return &Providers{upstreams, transport}
}

// withheld are the headers of a request that are not passed on.
var withheld = []string{
	"Authorization", "X-Api-Key",
	"OpenAI-Organization", "OpenAI-Project", // they choose among the accounts that a key has
	"X-HTTP-Method-Override", "Upgrade", "Connection", // they would lead round the routes
	"Accept-Encoding", // the transport asks for what it can decode, since every reply is read
}

// address turns a request into one for a path of the key's provider, with the key as its only credential.
func (p *Providers) address(r *http.Request, key keyring.ModelKey, path string) {
	base := cmp.Or(p.upstreams[string(key.API)], "https://"+key.API.Provider().Host)
	to, _ := url.Parse(strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1") + path) // both have been checked
	to.RawQuery = r.URL.RawQuery
	r.URL, r.Host = to, ""
	for _, name := range withheld {
		r.Header.Del(name)
	}
	if key.API == harness.Anthropic {
		r.Header.Set("X-Api-Key", key.Value)
	} else {
		r.Header.Set("Authorization", "Bearer "+key.Value)
	}
}
