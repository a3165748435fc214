package harness

import (
	"slices"
	"strings"
)

// API is a kind of model provider. Its name follows [link.ModelPath].
type API string

// The APIs.
const (
	Anthropic API = "anthropic"
	OpenAI    API = "openai"
	Gemini    API = "gemini"
)

// Provider is what is constant of an API's maker.
type Provider struct {
	API     API
	Host    string
	KeyPage string // where a person gets an API key
	// KeyPrefix and ModelPrefixes are how its keys and its models' ids begin.
	KeyPrefix string
	// OwnPrefixes are those of its keys that no other service's have.
	OwnPrefixes   []string
	ModelPrefixes []string
	Gateway       bool // the model gateway speaks it
}

// providers has the longer of two key prefixes first.
var providers = []Provider{
	{Anthropic, "api.anthropic.com", "https://console.anthropic.com/settings/keys", "sk-ant-", []string{"sk-ant-"}, []string{"anthropic/", "claude-"}, true},
	{OpenAI, "api.openai.com", "https://platform.openai.com/api-keys", "sk-", []string{"sk-proj-", "sk-svcacct-"}, []string{"openai/", "gpt-"}, true},
	{Gemini, "generativelanguage.googleapis.com", "https://aistudio.google.com/apikey", "AIza", nil, []string{"gemini-"}, false},
}

// Provider returns the API's maker.
func (a API) Provider() Provider { return find(func(p Provider) bool { return p.API == a }) }

// APIOfKey says whose an API key looks to be, or is "". With sure, it is no other service's.
func APIOfKey(key string) (api API, sure bool) {
	p := find(func(p Provider) bool { return strings.HasPrefix(key, p.KeyPrefix) })
	return p.API, hasAny(key, p.OwnPrefixes)
}

// APIOfModel says whose a model's id looks to be, or is "".
func APIOfModel(id string) API {
	return find(func(p Provider) bool { return hasAny(id, p.ModelPrefixes) }).API
}

func hasAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func find(is func(Provider) bool) Provider {
	for _, p := range providers {
		if is(p) {
			return p
		}
	}
	return Provider{}
}
