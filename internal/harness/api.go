package harness

import "strings"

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
	KeyPrefix     string
	ModelPrefixes []string
	Gateway       bool // the model gateway speaks it
}

// providers has the longer of two key prefixes first.
var providers = []Provider{
	{Anthropic, "api.anthropic.com", "https://console.anthropic.com/settings/keys", "sk-ant-", []string{"anthropic/", "claude-"}, true},
	{OpenAI, "api.openai.com", "https://platform.openai.com/api-keys", "sk-", []string{"openai/", "gpt-"}, true},
	{Gemini, "generativelanguage.googleapis.com", "https://aistudio.google.com/apikey", "AIza", []string{"gemini-"}, false},
}

// Provider returns the API's maker.
func (a API) Provider() Provider { return find(func(p Provider) bool { return p.API == a }) }

// APIOfKey says whose an API key looks to be, or is "".
func APIOfKey(key string) API {
	return find(func(p Provider) bool { return strings.HasPrefix(key, p.KeyPrefix) }).API
}

// APIOfModel says whose a model's id looks to be, or is "".
func APIOfModel(id string) API {
	return find(func(p Provider) bool {
		for _, prefix := range p.ModelPrefixes {
			if strings.HasPrefix(id, prefix) {
				return true
			}
		}
		return false
	}).API
}

func find(is func(Provider) bool) Provider {
	for _, p := range providers {
		if is(p) {
			return p
		}
	}
	return Provider{}
}
