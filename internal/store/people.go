package store

import (
	"context"
	"time"

	"github.com/hangar/hangar/internal/ident"
)

// Person is someone who can hold tokens and own sandboxes.
type Person struct {
	ID   string
	Name string
	Role string
}

func (p *Person) fields() []any { return []any{&p.ID, &p.Name, &p.Role} }

// EnsurePerson returns the person with this name, adding them with role if there is none.
func (s *Store) EnsurePerson(ctx context.Context, name, role string) (Person, error) {
	err := s.exec(ctx, `INSERT INTO people (id, name, role, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		ident.New(), name, role, time.Now().UnixMilli())
	if err != nil {
		return Person{}, err
	}
	return s.PersonNamed(ctx, name)
}

// PersonNamed returns the person with this name, or ErrNotFound.
func (s *Store) PersonNamed(ctx context.Context, name string) (Person, error) {
	return one(ctx, s, (*Person).fields, `SELECT id, name, role FROM people WHERE name = $1`, name)
}

// Person returns the person with this id, or ErrNotFound.
func (s *Store) Person(ctx context.Context, id string) (Person, error) {
	return one(ctx, s, (*Person).fields, `SELECT id, name, role FROM people WHERE id = $1`, id)
}

// PutToken stores a token's hash, in place of the person's token of the same name.
func (s *Store) PutToken(ctx context.Context, personID, name, hash string) error {
	return s.exec(ctx, `
		INSERT INTO tokens (hash, id, person_id, name, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (person_id, name) DO UPDATE SET hash = $1, id = $2, created_at = $5`,
		hash, ident.New(), personID, name, time.Now().UnixMilli())
}

// TokenHolder returns whose token has this hash, or ErrNotFound.
func (s *Store) TokenHolder(ctx context.Context, hash string) (Person, error) {
	return one(ctx, s, (*Person).fields,
		`SELECT p.id, p.name, p.role FROM tokens t JOIN people p ON p.id = t.person_id WHERE t.hash = $1`, hash)
}

// AuditEntry is one thing that someone did.
type AuditEntry struct {
	At     time.Time
	Actor  string
	Action string
	Target string
	Detail string
}

const insertAuditEntry = `INSERT INTO audit (id, at, actor, action, target, detail) VALUES ($1, $2, $3, $4, $5, $6)`

func (e AuditEntry) values() []any {
	return []any{ident.New(), e.At.UnixMilli(), e.Actor, e.Action, e.Target, e.Detail}
}

// AddAuditEntry appends to the audit log.
func (s *Store) AddAuditEntry(ctx context.Context, e AuditEntry) error {
	return s.exec(ctx, insertAuditEntry, e.values()...)
}

// AuditEntries returns the latest entries, newest first.
func (s *Store) AuditEntries(ctx context.Context, limit int) ([]AuditEntry, error) {
	fields := func(e *AuditEntry) []any { return []any{millis{&e.At}, &e.Actor, &e.Action, &e.Target, &e.Detail} }
	return all(ctx, s, fields, `SELECT at, actor, action, target, detail FROM audit ORDER BY at DESC LIMIT $1`, limit)
}
