package keyring_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/access/vault"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/store"
)

type rig struct {
	*keyring.Keyring
	t          *testing.T
	admin, ann access.Person
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) rig {
	dir := t.TempDir()
	s := must(store.Open(t.Context(), dir))
	t.Cleanup(func() { _ = s.Close() })
	person := func(name string, role access.Role) access.Person {
		return access.Person{ID: must(s.EnsurePerson(t.Context(), name, string(role))).ID, Name: name, Role: role}
	}
	v := vault.New(vault.Options{Store: s, People: access.New(s, slog.Default()), KeyFile: filepath.Join(dir, "vault.key")})
	return rig{&keyring.Keyring{Vault: v, Secret: "installation"}, t, person("admin", access.Admin), person("ann", access.Member)}
}

// add stores one of the team's if its name says so.
func (r rig) add(owner access.Person, name string, kind client.CredentialKind, harness, value string) {
	must(r.Vault.Add(r.t.Context(), owner, client.AddCredential{Name: name, Kind: kind, Harness: harness, Team: strings.HasPrefix(name, "team")}, []byte(value)))
}

func of(owner access.Person, agent plan.Agent) sandbox.Dossier {
	d := sandbox.Dossier{Person: owner, Plan: plan.Plan{Agent: agent}}
	d.Plan.Egress.Mode = spec.Allowlist
	return d
}

// gets wants the key's name, API and route, or else words of the refusal.
func (r rig) gets(d sandbox.Dossier, want string) {
	r.t.Helper()
	key, err := r.Model(r.t.Context(), d)
	got := fmt.Sprint(key.Name, " ", key.API, " ", key.Route)
	if err != nil && key.Value == "" {
		got = err.Error() + " " + fault.HintOf(err)
	}
	if !strings.Contains(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func TestAHarnessGetsOnlyItsOwnCredential(t *testing.T) {
	r := newRig(t)
	r.add(r.ann, "claude", client.APIKey, "claude-code", "anything")
	r.add(r.admin, "codex", client.APIKey, "codex", "sk-admin")
	r.gets(of(r.ann, plan.Agent{Harness: "claude-code"}), "claude anthropic on")
	r.gets(of(r.ann, plan.Agent{Harness: "codex"}), "hangar cred add codex-openai --kind api_key --harness codex")
	r.gets(of(r.ann, plan.Agent{Harness: "pi"}), "there is no credential for pi")
	r.gets(of(r.ann, plan.Agent{Harness: "claude-code", Credentials: []string{}}), "add its name to `credentials`")
	r.gets(of(r.ann, plan.Agent{}), "no harness has been chosen")
}

func TestAKeyThatNamesNoHarnessServesThoseOfItsAPI(t *testing.T) {
	r := newRig(t)
	r.add(r.ann, "a", client.APIKey, "", "sk-ant-1")
	r.add(r.ann, "b", client.APIKey, "", "sk-proj-1")
	r.add(r.ann, "another-service", client.APIKey, "", "sk-or-1")
	r.add(r.ann, "a-map", client.APIKey, "", "AIza1")
	r.add(r.ann, "c", client.APIKey, "antigravity", "AIza2")
	r.add(r.ann, "named", client.APIKey, "claude-code", "sk-ant-2")
	r.gets(of(r.ann, plan.Agent{Harness: "claude-code"}), "named anthropic on")
	r.gets(of(r.ann, plan.Agent{Harness: "codex"}), "b openai on")
	r.gets(of(r.ann, plan.Agent{Harness: "pi"}), "a anthropic on")
	r.gets(of(r.ann, plan.Agent{}.Choosing("pi", "openai/gpt-5.5")), "b openai on")
	r.gets(of(r.ann, plan.Agent{Harness: "antigravity"}), "c gemini off")
	r.gets(of(r.ann, plan.Agent{Harness: "antigravity", ModelGateway: "record"}), "does not speak the gemini API")
}

func TestAMemberNeedsAGrantAndLosesItAtOnce(t *testing.T) {
	r := newRig(t)
	r.add(r.admin, "team-key", client.APIKey, "codex", "sk-team")
	listed := of(r.ann, plan.Agent{Harness: "codex", Credentials: []string{"team-key"}, Secrets: map[string]string{"KEY": "team-key"}})
	unlisted := of(r.ann, plan.Agent{Harness: "codex"})
	must(r.Vault.Grant(t.Context(), r.admin, "team-key", "ann"))
	r.gets(listed, "team-key openai on")
	r.gets(unlisted, "team-key openai on")
	must(r.Vault.Revoke(t.Context(), r.admin, "team-key", "ann"))
	r.gets(listed, "hangar cred grant team-key ann")
	r.gets(unlisted, "there is no credential")
	if secrets, err := r.Secrets(t.Context(), listed); len(secrets) > 0 || err == nil {
		t.Errorf("her secrets: %v, %v", secrets, err)
	}
}

func TestASubscriptionGoesOnlyIntoItsOwnersSandbox(t *testing.T) {
	r := newRig(t)
	r.add(r.admin, "team-login", client.OAuthToken, "claude-code", "token")
	d := of(r.admin, plan.Agent{Harness: "claude-code"})
	r.gets(d, "only into its owner's own sandboxes")
	r.add(r.admin, "login", client.OAuthToken, "claude-code", "token")
	r.gets(d, "login anthropic off")
	r.gets(of(r.admin, plan.Agent{Harness: "claude-code", ModelGateway: "record"}), "can't be recorded")
	d.Plan.Egress.Mode = spec.None
	r.gets(d, "only the gateway leads to a model")
	r.add(r.admin, "with-key", client.APIKey, "claude-code", "key")
	r.gets(d, "with-key anthropic on")
}

func TestABearerNeedsItsOwnLink(t *testing.T) {
	r := newRig(t)
	r.Dossier = func(id string) (d sandbox.Dossier, _ error) {
		if d.ID = id; id != "a" && id != "b" {
			return d, fault.NotFound.Errorf("no such sandbox")
		}
		return d, nil
	}
	for _, c := range []struct{ link, bearer string }{{"a", "a"}, {"b", "a"}, {"", ""}, {"removed", "removed"}} {
		_, err := r.Admit(instance.WithTenant(t.Context(), instance.Tenant{Sandbox: c.link}), r.Bearer(c.bearer))
		if (err == nil) != (c.link == "a") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestTheRedactorKnowsAllThatASandboxCouldHold(t *testing.T) {
	r, token := newRig(t), strings.Repeat("ey.J-", 8)
	r.add(r.admin, "login", client.AuthFile, "codex", `{"tokens":{"access":"`+token+`"}}`)
	r.add(r.admin, "git", client.GitToken, "", "git-token")
	r.add(r.admin, "sentry", client.Generic, "", "sentry-token")
	d := of(r.admin, plan.Agent{Secrets: map[string]string{"SENTRY": "sentry"}})
	if got := r.Redactor(t.Context(), d).String(token + " git-token sentry-token tokens " + r.Bearer(d.ID)); got != "*** *** *** tokens ***" {
		t.Errorf("got %q", got)
	}
}
