package store

import (
	"context"
	"time"
)

// Effect is a row of the ledger.
type Effect struct {
	Kind         string
	ID           string
	Installation string
	Holder       string
	State        string
	Reason       string
}

const selectEffects = `SELECT kind, id, installation, holder, state, reason FROM effects `

func (e *Effect) fields() []any {
	return []any{&e.Kind, &e.ID, &e.Installation, &e.Holder, &e.State, &e.Reason}
}

// PutEffect adds an effect, or updates its state and reason.
func (s *Store) PutEffect(ctx context.Context, e Effect) error {
	return s.exec(ctx, `
		INSERT INTO effects (kind, id, installation, holder, state, reason, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (kind, id) DO UPDATE SET state = $5, reason = $6`,
		e.Kind, e.ID, e.Installation, e.Holder, e.State, e.Reason, time.Now().UnixMilli())
}

// MoveEffect stores an effect's holder.
func (s *Store) MoveEffect(ctx context.Context, e Effect) error {
	return s.exec(ctx, `UPDATE effects SET holder = $3 WHERE kind = $1 AND id = $2`, e.Kind, e.ID, e.Holder)
}

// DeleteEffect strikes an effect out.
func (s *Store) DeleteEffect(ctx context.Context, e Effect) error {
	return s.exec(ctx, `DELETE FROM effects WHERE kind = $1 AND id = $2`, e.Kind, e.ID)
}

// EffectsOf returns one holder's effects, newest first.
func (s *Store) EffectsOf(ctx context.Context, holder string) ([]Effect, error) {
	return all(ctx, s, (*Effect).fields, selectEffects+`WHERE holder = $1 ORDER BY created_at DESC`, holder)
}

// Effects returns every effect, newest first.
func (s *Store) Effects(ctx context.Context) ([]Effect, error) {
	return all(ctx, s, (*Effect).fields, selectEffects+`ORDER BY created_at DESC`)
}
