package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/store"
)

const maxName, maxEmail = 64, 254

var personName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

var errFirstAdmin = fault.Conflict.Errorf("%s holds the data folder's own token, and stays so that there is always an admin", firstAdmin).
	Hint("To shut out whoever has a token of theirs, run `hangar token revoke ID`.")

// Me describes the caller.
func (d *Directory) Me(ctx context.Context, caller Person) (client.Person, error) {
	row, err := d.store.Profile(ctx, caller.ID)
	if err != nil {
		return client.Person{}, err
	}
	me, err := d.describe(ctx, row)
	me.Scope, me.TokenID = string(caller.Scope), caller.TokenID
	return me, err
}

// People lists everyone, by name.
func (d *Directory) People(ctx context.Context) ([]client.Person, error) {
	rows, err := d.store.Profiles(ctx)
	people := make([]client.Person, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		people[i], err = d.describe(ctx, rows[i])
	}
	return people, err
}

func (d *Directory) describe(ctx context.Context, row store.Profile) (client.Person, error) {
	terms, err := d.termsOf(row)
	if err != nil {
		return client.Person{}, err
	}
	granted, err := d.store.GrantsOf(ctx, row.ID)
	return client.Person{
		Name: row.Name, Role: row.Role, Email: row.Email, CreatedAt: row.CreatedAt,
		Repos: append([]string{}, terms.Repos...), Caps: terms.Caps, Credentials: append([]string{}, granted...),
	}, err
}

// Named returns a person with all the rights of their role.
func (d *Directory) Named(ctx context.Context, name string) (Person, error) {
	row, err := d.named(ctx, name)
	return inFull(row), err
}

// Recall returns a person as they are now, for work that they have left to be done later: with the rights
// of their token, if tokenID names one, and else with those of their role. The error is fault.Unauthenticated if either has gone.
func (d *Directory) Recall(ctx context.Context, personID, tokenID string) (Person, error) {
	row, err := d.store.Profile(ctx, personID)
	if errors.Is(err, store.ErrNotFound) {
		return Person{}, fault.Unauthenticated.Errorf("its owner has been removed")
	} else if err != nil || tokenID == "" {
		return inFull(row), err
	}
	token, err := d.store.Token(ctx, tokenID, time.Now())
	if errors.Is(err, store.ErrNotFound) {
		return Person{}, fault.Unauthenticated.Errorf("the token that made it has expired or been revoked")
	} else if err != nil {
		return Person{}, err
	}
	return d.holder(ctx, token)
}

func inFull(row store.Profile) Person {
	person := Person{ID: row.ID, Name: row.Name, Role: Role(row.Role), Scope: UserScope}
	if person.IsAdmin() {
		person.Scope = AdminScope
	}
	return person
}

func (d *Directory) named(ctx context.Context, name string) (store.Profile, error) {
	row, err := d.store.ProfileNamed(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotFound.Errorf("nobody here is named %.64q", name).Hint("List people with `hangar person ls`, or add one with `hangar person add NAME`.")
	}
	return row, err
}

// Add adds a person, as admin asks.
func (d *Directory) Add(ctx context.Context, admin Person, request client.AddPerson) (client.Person, error) {
	if len(request.Name) > maxName || !personName.MatchString(request.Name) || request.Name == Hangar.Name {
		return client.Person{}, fault.Invalid.Errorf("%.80q can't be a person's name", request.Name).
			Hint("Use up to %d small letters, digits, dots, hyphens and underscores, such as ann. An address goes in --email.", maxName)
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	if _, err := d.store.ProfileNamed(ctx, request.Name); err == nil {
		return client.Person{}, fault.Conflict.Errorf("there is a person named %s already", request.Name).
			Hint("Change them with `hangar person set %s`, or choose another name.", request.Name)
	}
	request.Role = cmp.Or(request.Role, new(string(Member)))
	return d.save(ctx, admin, "person.add", newProfile(request.Name), request.SetPerson)
}

func newProfile(name string) store.Profile {
	return store.Profile{Person: store.Person{ID: ident.New(), Name: name, Role: string(Member)}, Terms: "{}", CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}
}

// Set changes a person, as admin asks. It holds from their next call.
func (d *Directory) Set(ctx context.Context, admin Person, name string, change client.SetPerson) (client.Person, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	row, err := d.named(ctx, name)
	if err != nil {
		return client.Person{}, err
	}
	return d.save(ctx, admin, "person.set", row, change)
}

func (d *Directory) save(ctx context.Context, admin Person, action string, row store.Profile, change client.SetPerson) (client.Person, error) {
	if err := apply(&row, change); err != nil {
		return client.Person{}, err
	}
	if err := d.store.PutProfile(ctx, row); errors.Is(err, store.ErrTaken) {
		return client.Person{}, fault.Conflict.Errorf("someone else has the email %s", row.Email).Hint("`hangar person ls` shows who.")
	} else if err != nil {
		return client.Person{}, err
	}
	person, err := d.describe(ctx, row)
	d.Audit(ctx, admin, action, row.Name, inWords(change, person.Repos))
	return person, err
}

// inWords has the repos as they are stored, with no password, and last, since the audit log may cut them.
func inWords(change client.SetPerson, repos []string) string {
	words := slices.Concat(
		given("role", change.Role), given("email", change.Email), given("max-sandboxes", change.MaxSandboxes),
		given("max-cpus", change.MaxCPUs), given("max-memory-gb", change.MaxMemoryGB),
	)
	if change.Repos != nil {
		words = append(words, "repos "+cmp.Or(strings.Join(repos, " "), "any"))
	}
	return strings.Join(words, ", ")
}

func given[T any](name string, value *T) []string {
	if value == nil {
		return nil
	}
	return []string{name + " " + cmp.Or(fmt.Sprint(*value), "none")}
}

func apply(row *store.Profile, change client.SetPerson) (err error) {
	if change.Role != nil {
		switch role := Role(*change.Role); {
		case role != Admin && role != Member:
			return fault.Invalid.Errorf("there is no role %.40q", role).Hint("Use admin or member.")
		case role != Admin && row.Name == firstAdmin:
			return errFirstAdmin
		}
		row.Role = *change.Role
	}
	if change.Email != nil {
		row.Email, row.Account = foldEmail(*change.Email), ""
		if parsed, err := mail.ParseAddress(row.Email); row.Email != "" && (err != nil || parsed.Address != row.Email || len(row.Email) > maxEmail) {
			return fault.Invalid.Errorf("%.80q is not an email address", *change.Email).Hint("Write one such as ann@example.com.")
		}
	}
	row.Terms, err = amend(row.Terms, change)
	return err
}

// foldEmail lowers only A to Z, as Unicode's rules would make the Kelvin sign someone else's k.
func foldEmail(address string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, address)
}

// MayRemove refuses the removals that would shut out the first admin or the caller.
func MayRemove(admin, person Person) error {
	if person.Name == firstAdmin {
		return errFirstAdmin
	} else if person.ID == admin.ID {
		return fault.Conflict.Errorf("you can't remove yourself").Hint("Ask another admin to do it.")
	}
	return nil
}

// Remove ends a person's tokens, deletes their credentials and frees their name.
func (d *Directory) Remove(ctx context.Context, admin, person Person) error {
	if err := MayRemove(admin, person); err != nil {
		return err
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	if err := d.store.RemovePerson(ctx, person.ID); err != nil {
		return err
	}
	d.Audit(ctx, admin, "person.remove", person.Name, "what they made is now "+person.Name+"~"+person.ID+"'s")
	return nil
}
