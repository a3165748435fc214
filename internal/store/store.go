// Package store is hangar's database. It keeps rows and knows no policy. Its
// SQL is what SQLite and PostgreSQL share.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hangar/hangar/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such row")
	ErrTaken    = errors.New("already taken")
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// Log, unless nil, has a debug record just before each write and just after it. It is set before the first.
	Log *slog.Logger

	// writer has one connection, so a statement sees all that came before it, and none beside it.
	writer, readers *sql.DB
	// statements has a *sql.Stmt for each query. Parsing one costs more than running it.
	statements sync.Map

	file       string // SQLite's, as is reserve
	reserve    reserve
	onPostgres bool
	lost       chan struct{}
}

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(dialect, db, files, goose.WithAllowOutofOrder(true))
	if err != nil {
		return err
	}
	current, known, err := migrator.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fault.Blocked.Errorf("a newer hangar wrote this database (schema %d; this one knows %d)", current, known).
			Hint("Install that version or a later one.")
	}
	_, err = migrator.Up(ctx)
	return err
}

// Sync makes all that has been stored survive a power cut.
func (s *Store) Sync(ctx context.Context) error {
	if s.onPostgres {
		return nil
	}
	return s.exec(ctx, `PRAGMA wal_checkpoint(FULL)`)
}

// Ping returns nil if the database answers a query.
func (s *Store) Ping(ctx context.Context) error {
	_, err := one(ctx, s, single[int], `SELECT 1`)
	return err
}

// Close closes the database, or gives up its lease.
func (s *Store) Close() error { return s.writer.Close() }

// write is the way to change rows. What it logs says what is done, and holds no value.
func (s *Store) write(ctx context.Context, what string, change func(context.Context) error) error {
	if s.Log != nil {
		s.Log.DebugContext(ctx, "before a write", "sql", what)
		defer s.Log.DebugContext(ctx, "after a write", "sql", what)
	}
	return s.useWriter(ctx, change)
}

// useWriter is the way to s.writer.
func (s *Store) useWriter(ctx context.Context, change func(context.Context) error) error {
	if s.writer == nil {
		return errors.New("this server does not lead, and so can only read")
	}
	if s.onPostgres && ctx.Err() == nil {
		// Cancelling a statement would end its session, and so the lease.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), leaseTerm)
		defer cancel()
	}
	return s.withRoom(func() error { return change(ctx) })
}

func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.write(ctx, statement, func(ctx context.Context) error {
		_, err := s.writer.ExecContext(ctx, statement, storable(args)...)
		return err
	})
}

// returning runs a statement that changes one row and returns a value of it, or ErrNotFound.
func returning[T any](ctx context.Context, s *Store, statement string, args ...any) (value T, err error) {
	err = s.write(ctx, statement, func(ctx context.Context) error {
		return s.writer.QueryRowContext(ctx, statement, storable(args)...).Scan(&value)
	})
	return value, err
}

// together runs the statements that list gives in one transaction.
func (s *Store) together(ctx context.Context, list func(exec func(statement string, args ...any))) error {
	return s.write(ctx, "BEGIN", func(ctx context.Context) error {
		return transact(ctx, s.writer, func(tx *sql.Tx) (err error) {
			list(func(statement string, args ...any) {
				if err == nil {
					_, err = tx.ExecContext(ctx, statement, storable(args)...)
				}
			})
			return err
		})
	})
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// storable replaces what is not text in the strings among args. PostgreSQL would refuse it.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
		}
	}
	return args
}

// withRoom runs write, spending the reserve if the disk turns out to be full.
func (s *Store) withRoom(write func() error) error {
	err := classify(write())
	if errors.Is(err, syscall.ENOSPC) && s.reserve.release() {
		err = classify(write())
	}
	return err
}

func classify(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	if postgresCode(err) == uniqueViolation {
		return ErrTaken
	}
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		switch cause.Code() {
		case sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
			return ErrTaken
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE:
			return fmt.Errorf("writing to the database: %w", syscall.ENOSPC)
		}
	}
	return err
}

// all runs a query and makes a T of each row. fields returns where its columns go.
func all[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	statement, err := s.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// one is all for a query of one row, and returns ErrNotFound for none.
func one[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (T, error) {
	var row T
	statement, err := s.prepared(ctx, query)
	if err != nil {
		return row, classify(err)
	}
	err = statement.QueryRowContext(ctx, storable(args)...).Scan(fields(&row)...)
	return row, classify(err)
}

// prepared keeps a statement for as long as the database is open, so query must be one of a fixed set.
func (s *Store) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if kept, ok := s.statements.Load(query); ok {
		return kept.(*sql.Stmt), nil
	}
	statement, err := s.readers.PrepareContext(ctx, query)
	if err == nil {
		s.statements.Store(query, statement)
	}
	return statement, err
}

func single[T any](value *T) []any { return []any{value} }

// millis scans a column of Unix milliseconds.
type millis struct{ time *time.Time }

func (m millis) Scan(column any) error {
	value, ok := column.(int64)
	if !ok {
		return fmt.Errorf("a time stored as %T", column)
	}
	*m.time = time.UnixMilli(value).UTC()
	return nil
}
