// Package keyring decides which credentials are a sandbox's, and gives it a bearer to use in their place.
//
// It keeps nothing. So a credential that is replaced, removed or revoked is so at the gateways' next call.
package keyring

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access/vault"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/redact"
)

// Keyring is safe for concurrent use.
type Keyring struct {
	Vault *vault.Vault
	// Secret is the installation's, from which bearers are made.
	Secret string
	// Dossier is [sandbox.Manager.Dossier].
	Dossier func(id string) (sandbox.Dossier, error)
}

// Bearer is what the sandbox with that id shows at the gateways. It is worth nothing on another link.
func (k *Keyring) Bearer(id string) string {
	sum := hmac.New(sha256.New, []byte(k.Secret))
	sum.Write([]byte("bearer " + id))
	return "hangar-" + hex.EncodeToString(sum.Sum(nil)[:20])
}

// Caller returns the sandbox from which a request to the gateways came. ctx is the request's.
func (k *Keyring) Caller(ctx context.Context) (sandbox.Dossier, error) {
	return k.Dossier(instance.TenantOf(ctx).Sandbox)
}

// Admit is Caller for a request that must also have the sandbox's bearer, which its services lack.
func (k *Keyring) Admit(ctx context.Context, bearer string) (sandbox.Dossier, error) {
	d, err := k.Caller(ctx)
	if err != nil || !hmac.Equal([]byte(bearer), []byte(k.Bearer(d.ID))) {
		return sandbox.Dossier{}, fault.Unauthenticated.Errorf("that is not this sandbox's bearer").Hint("Start the program again: a fork has a bearer of its own.")
	}
	return d, nil
}

// Credentials returns those of the kinds that the sandbox may draw on, as [vault.Vault.OpenListed] does.
func (k *Keyring) Credentials(ctx context.Context, d sandbox.Dossier, kinds ...client.CredentialKind) (found []vault.Opened, lack error) {
	return k.Vault.OpenListed(ctx, d.Person, d.Plan.Agent.Credentials, kinds...)
}

// Secrets returns the credentials of the sandbox's secret variables, by variable. The error tells of any that is left out.
func (k *Keyring) Secrets(ctx context.Context, d sandbox.Dossier) (_ map[string]vault.Opened, lack error) {
	secrets := map[string]vault.Opened{}
	for _, variable := range d.Plan.Agent.SecretVariables() {
		if credential, err := k.secret(ctx, d, variable); err != nil {
			lack = errors.Join(lack, fmt.Errorf("the secret %s is not set: %w", variable, err))
		} else {
			secrets[variable] = credential
		}
	}
	return secrets, lack
}

func (k *Keyring) secret(ctx context.Context, d sandbox.Dossier, variable string) (vault.Opened, error) {
	if grant, granted := d.Plan.Agent.Granted[variable]; granted {
		return k.Vault.OpenFor(ctx, d.Person, grant.Credential, grant.Team)
	}
	return k.Vault.OpenAs(ctx, d.Person.ID, d.Plan.Agent.Secrets[variable])
}

// token matches the parts of an auth file that a program may print by themselves.
var token = regexp.MustCompile(`[\w.~+/-]{32,}`)

// Redactor masks the sandbox's bearer and every credential that it could be given.
func (k *Keyring) Redactor(ctx context.Context, d sandbox.Dossier) *redact.Redactor {
	values := []string{k.Bearer(d.ID)}
	credentials, _ := k.Credentials(ctx, d, client.APIKey, client.OAuthToken, client.AuthFile, client.GitToken)
	secrets, _ := k.Secrets(ctx, d)
	for _, credential := range slices.AppendSeq(credentials, maps.Values(secrets)) {
		if values = append(values, credential.Value); credential.Kind == client.AuthFile {
			values = append(values, token.FindAllString(credential.Value, -1)...)
		} else if len(credential.Value) >= redact.MinDetected {
			values = append(values, strings.ToLower(credential.Value)) // as it would be in a host's name
		}
	}
	return redact.New(values...)
}
