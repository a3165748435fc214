package vault

import (
	"context"
	"errors"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/store"
)

// Opened is a credential with its value. Whoever puts that to a new use calls [Vault.NoteUse].
type Opened struct {
	Name    string
	Kind    client.CredentialKind
	Harness string
	// Host is the only one that a git token may be sent to, as git.URL.Site names it.
	Host, Username string
	OwnerID        string // "" for the team's
	Value          string
}

// Open returns what an admin's spec or policy means by name: the team's credential, or else
// an admin's own, and never a member's. If several admins have one and the team has none,
// it does not guess. Whether a person may have it is for [Vault.MayUse] to say.
func (v *Vault) Open(ctx context.Context, name string) (Opened, error) {
	row, err := v.meant(ctx, name)
	if err != nil {
		return Opened{}, err
	}
	return v.open(row)
}

// OpenFor returns a person's own credential of that name or, with team, the team's if they may use it.
func (v *Vault) OpenFor(ctx context.Context, person access.Person, name string, team bool) (Opened, error) {
	ownerID := person.ID
	if team {
		ownerID = ""
	}
	row, found, err := v.find(ctx, ownerID, name)
	if err == nil && !found {
		err = notFound(name)
	} else if err == nil && team {
		err = v.MayUse(ctx, person.ID, name)
	}
	if err != nil {
		return Opened{}, err
	}
	return v.open(row)
}

// OpenAs is Open for a person, who must be allowed it.
func (v *Vault) OpenAs(ctx context.Context, personID, name string) (Opened, error) {
	if err := v.MayUse(ctx, personID, name); err != nil {
		return Opened{}, err
	}
	return v.Open(ctx, name)
}

// OpenListed returns the credentials of those kinds that a person's work may draw on, the most fitting first: the
// ones that its environment lists or, if listed is nil, the person's. The error tells of any that can't be had.
func (v *Vault) OpenListed(ctx context.Context, person access.Person, listed []string, kinds ...client.CredentialKind) (found []Opened, lack error) {
	if listed == nil {
		return v.OpenAll(ctx, person, func(c client.Credential) bool { return slices.Contains(kinds, c.Kind) })
	}
	for _, name := range listed {
		if credential, err := v.OpenAs(ctx, person.ID, name); err != nil {
			lack = errors.Join(lack, err)
		} else if slices.Contains(kinds, credential.Kind) {
			found = append(found, credential)
		}
	}
	return found, lack
}

// OpenAll returns a person's own credentials, and then those of the team's that they may use,
// as far as wanted picks them. It is asked before a value is decrypted.
func (v *Vault) OpenAll(ctx context.Context, person access.Person, wanted func(client.Credential) bool) (opened []Opened, _ error) {
	listed, err := v.List(ctx, person)
	if err != nil {
		return nil, err
	}
	for _, ownerID := range []string{person.ID, ""} {
		for _, credential := range listed {
			if credential.Team != (ownerID == "") || !wanted(credential) {
				continue
			}
			row, found, err := v.find(ctx, ownerID, credential.Name)
			if err != nil {
				return opened, err
			} else if !found {
				continue // it has just been removed
			}
			one, err := v.open(row)
			if err != nil {
				return opened, err
			}
			opened = append(opened, one)
		}
	}
	return opened, nil
}

func (v *Vault) open(row store.Credential) (Opened, error) {
	ring, err := v.keys()
	if err != nil {
		return Opened{}, err
	}
	if ring.lacksKeyOf(row) {
		return Opened{}, v.lockedError(ring)
	}
	value, err := ring.open(row)
	return Opened{
		Name: row.Name, Kind: client.CredentialKind(row.Kind), Harness: row.Harness, Host: row.Host, Username: row.Username,
		OwnerID: row.OwnerID, Value: string(value),
	}, err
}

// NoteUse puts a use in the audit log. purpose may be "".
func (v *Vault) NoteUse(ctx context.Context, credential Opened, purpose string) {
	detail := scope(store.Credential{OwnerID: credential.OwnerID})
	if purpose != "" {
		detail += ", for " + purpose
	}
	v.people.Audit(ctx, access.Hangar, "credential.use", credential.Name, detail)
}

// Reveal is Open and NoteUse.
func (v *Vault) Reveal(ctx context.Context, name string) (string, error) {
	credential, err := v.Open(ctx, name)
	if err == nil {
		v.NoteUse(ctx, credential, "")
	}
	return credential.Value, err
}
