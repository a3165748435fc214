package vault

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/store"
)

// GitTokens is [Vault.OpenListed] for the git tokens of the person with that id.
func (v *Vault) GitTokens(ctx context.Context, personID string, listed []string) ([]Opened, error) {
	person, err := v.store.Person(ctx, personID)
	if err != nil {
		return nil, err
	}
	return v.OpenListed(ctx, access.Person{ID: person.ID, Name: person.Name, Role: access.Role(person.Role)}, listed, client.GitToken)
}

// GitUser is the name that goes with a git token. GitHub and GitLab take any.
func (o Opened) GitUser() string { return cmp.Or(o.Username, "x-access-token") }

// acceptGit checks what only a git token has, and returns its host as it will be kept: "" if none was named.
func acceptGit(request client.AddCredential, value []byte) (host string, _ error) {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	switch {
	case request.Kind != client.GitToken && request.Host+request.Username != "":
		return "", fault.Invalid.Errorf("only a git token has a host or a user name").Hint("Leave them out, or use --kind git_token.")
	case request.Kind != client.GitToken:
		return "", nil
	case strings.ContainsFunc(string(value), isBlank):
		return "", fault.Invalid.Errorf("a git token is one word, and the value has a space or several lines").Hint("Store the token alone. hangar takes no SSH key.")
	case strings.ContainsFunc(request.Username, isBlank) || strings.Contains(request.Username, ":") || len(request.Username) > 255:
		return "", fault.Invalid.Errorf("that is not a user name").Hint("Write the name alone. The token goes on standard input.")
	case request.Host == "":
		return "", nil
	}
	u, err := git.ParseURL("https://" + strings.TrimSuffix(strings.TrimPrefix(request.Host, "https://"), "/") + "/repo")
	if err != nil || u.Path != "/repo" || u.Credential != nil {
		return "", fault.Invalid.Errorf("that is not a host").Hint("Write it as in gitlab.com or git.example.com:8443, with no user or path.")
	}
	return u.Site(), nil
}

// keepHost gives a git token that names no host that of the one it replaces, so that a new value does not go elsewhere.
func keepHost(row *store.Credential, old store.Credential) {
	if row.Kind == string(client.GitToken) && row.Host == "" {
		row.Host, row.Username = cmp.Or(old.Host, "github.com"), cmp.Or(row.Username, old.Username)
	}
}
