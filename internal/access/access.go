// Package access knows who is calling, and keeps the audit log.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/store"
)

// Role is what a person may do.
type Role string

// The roles.
const (
	Admin  Role = "admin"
	Member Role = "member"
)

// Person is an authenticated caller.
type Person struct {
	ID   string
	Name string
	Role Role
}

// Hangar is the caller when the server acts by itself.
var Hangar = Person{Name: "hangar", Role: Admin}

// IsAdmin reports whether p has an admin's rights.
func (p Person) IsAdmin() bool { return p.Role == Admin }

// Directory is the people of one installation.
type Directory struct {
	store *store.Store
	log   *slog.Logger
}

// New returns the directory kept in s.
func New(s *store.Store, log *slog.Logger) *Directory { return &Directory{store: s, log: log} }

// Authenticate returns whose token this is.
func (d *Directory) Authenticate(ctx context.Context, token string) (Person, error) {
	row, err := d.store.TokenHolder(ctx, hash(token))
	if errors.Is(err, store.ErrNotFound) {
		return Person{}, fault.Unauthenticated.Errorf("the token is missing or not valid here").
			Hint("Set HANGAR_TOKEN, or send `Authorization: Bearer TOKEN`. The admin's is in bootstrap-token in the server's data folder.")
	}
	return Person{ID: row.ID, Name: row.Name, Role: Role(row.Role)}, err
}

// Issue returns a new token for a person, who is added with role if they are
// new. It revokes their earlier token of the same name. Only its hash is kept.
func (d *Directory) Issue(ctx context.Context, person string, role Role, name string) (string, error) {
	holder, err := d.store.EnsurePerson(ctx, person, string(role))
	if err != nil {
		return "", err
	}
	token := "hgr_" + rand.Text()
	if err := d.store.PutToken(ctx, holder.ID, name, hash(token)); err != nil {
		return "", err
	}
	d.Audit(ctx, Hangar, "token.create", person, name)
	return token, nil
}

// Bootstrap makes sure that the file at path holds a token of the first admin.
// Deleting the file and restarting is how that token is replaced.
func (d *Directory) Bootstrap(ctx context.Context, path string) error {
	if saved, err := os.ReadFile(path); err == nil {
		if _, err := d.Authenticate(ctx, strings.TrimSpace(string(saved))); fault.KindOf(err) != fault.Unauthenticated {
			return err
		}
	}
	token, err := d.Issue(ctx, "admin", Admin, "bootstrap")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(token+"\n"), 0o600)
}

// Audit records what actor did. It has happened by now, so a failure to record
// it goes to the server's log rather than to the caller.
func (d *Directory) Audit(ctx context.Context, actor Person, action, target, detail string) {
	entry := store.AuditEntry{At: time.Now(), Actor: actor.Name, Action: action, Target: target, Detail: detail}
	if err := d.store.AddAuditEntry(context.WithoutCancel(ctx), entry); err != nil {
		d.log.Error("audit entry not stored", "entry", entry, "error", err)
	}
}

// A token has 130 random bits, so a fast hash is enough.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
