package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// MaxCredentialSize is the most bytes that a credential's value may have.
const MaxCredentialSize = 64 << 10

// CredentialKind says what a credential's value is.
type CredentialKind string

// The kinds.
const (
	APIKey     CredentialKind = "api_key"
	OAuthToken CredentialKind = "oauth_token"
	AuthFile   CredentialKind = "auth_file" // kept byte for byte; the others are text
	GitToken   CredentialKind = "git_token"
	Generic    CredentialKind = "generic"
)

// CredentialKinds lists the kinds.
func CredentialKinds() []CredentialKind {
	return []CredentialKind{APIKey, OAuthToken, AuthFile, GitToken, Generic}
}

// Credential describes a stored credential. No route returns its value.
type Credential struct {
	Name      string         `json:"name"`
	Kind      CredentialKind `json:"kind" enum:"api_key,oauth_token,auth_file,git_token,generic"`
	Harness   string         `json:"harness,omitempty"`
	Host      string         `json:"host,omitempty" doc:"The only one that a git token is sent to"`
	Username  string         `json:"username,omitempty" doc:"Sent with a git token"`
	Team      bool           `json:"team" doc:"If not, it is the caller's own"`
	GrantedTo []string       `json:"granted_to" doc:"A member sees only themselves here"`
	Locked    bool           `json:"locked" doc:"The server lacks the key that it was stored with"`
	UpdatedAt time.Time      `json:"updated_at"`
}

// AddCredential is all of a new credential but its value.
type AddCredential struct {
	Name    string
	Kind    CredentialKind
	Harness string
	// Host, with any port, and Username are a git token's. With no Host it keeps those of the one that it replaces, or is for github.com.
	Host, Username string
	Team           bool
	// Replace lets it take the place of one of that name, whose grants it keeps.
	Replace bool
}

// RemovedCredentials is the outcome of a removal.
type RemovedCredentials struct {
	Removed  []string `json:"removed"`
	Warnings []string `json:"warnings" doc:"Of repos' policies that name one of them"`
}

// AddCredential stores a value. Only an admin may add one for the team.
func (c *Client) AddCredential(ctx context.Context, request AddCredential, value []byte) (*Credential, error) {
	options := url.Values{
		"kind": {string(request.Kind)}, "harness": {request.Harness}, "host": {request.Host}, "username": {request.Username},
		"team": {strconv.FormatBool(request.Team)}, "replace": {strconv.FormatBool(request.Replace)},
	}
	answer, err := c.send(ctx, http.MethodPut, credentialPath(request.Name, "?"+options.Encode()), binaryType, bytes.NewReader(value))
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	var added Credential
	if err := json.NewDecoder(answer).Decode(&added); err != nil {
		return nil, lost(ctx, err)
	}
	return &added, nil
}

// Credentials lists the caller's own, and those of the team's that they may use.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	var all []Credential
	err := c.call(ctx, http.MethodGet, "/api/credentials", nil, &all)
	return all, err
}

// RemoveCredential removes the caller's own credential of that name. It removes
// the team's if they have none, or if team is set; that is for admins.
func (c *Client) RemoveCredential(ctx context.Context, name string, team bool) (*RemovedCredentials, error) {
	return fetch[RemovedCredentials](ctx, c, http.MethodDelete, credentialPath(name, query("team", strconv.FormatBool(team))), nil)
}

// RemoveLockedCredentials removes everyone's credentials whose key the server
// lacks. It is for admins.
func (c *Client) RemoveLockedCredentials(ctx context.Context) (*RemovedCredentials, error) {
	return fetch[RemovedCredentials](ctx, c, http.MethodDelete, "/api/locked-credentials", nil)
}

// GrantCredential lets a person use one of the team's credentials. It is for admins.
func (c *Client) GrantCredential(ctx context.Context, name, person string) (*Credential, error) {
	return fetch[Credential](ctx, c, http.MethodPut, "/api/credential-grants"+grantQuery(name, person), nil)
}

// RevokeCredential undoes GrantCredential.
func (c *Client) RevokeCredential(ctx context.Context, name, person string) (*Credential, error) {
	return fetch[Credential](ctx, c, http.MethodDelete, "/api/credential-grants"+grantQuery(name, person), nil)
}

func credentialPath(name, rest string) string {
	return "/api/credentials/" + segment(name) + rest
}

func grantQuery(name, person string) string {
	return "?" + url.Values{"credential": {name}, "person": {person}}.Encode()
}
