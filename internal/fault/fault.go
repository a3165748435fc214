// Package fault classifies errors that a person will read. A kind is mapped
// once to an HTTP status and once to an exit status; a hint says what to do.
package fault

import (
	"errors"
	"fmt"
	"syscall"
)

// Kind says whose move it is after an error.
type Kind string

// The kinds. An error that carries none counts as Failed.
const (
	Failed          Kind = "failed"          // the work was tried and went wrong
	Invalid         Kind = "invalid"         // the input must change
	NotFound        Kind = "not-found"       // also what someone else owns
	Conflict        Kind = "conflict"        // taken, or in the wrong state
	Unauthenticated Kind = "unauthenticated" // no valid token
	Blocked         Kind = "blocked"         // by policy or a missing prerequisite
)

// HTTPStatus is how the API reports the kind.
func (k Kind) HTTPStatus() int { return mappings[k].http }

// ExitStatus is how a program reports the kind.
func (k Kind) ExitStatus() int { return mappings[k].exit }

// KindOfStatus reverses HTTPStatus. Other refusals of a request are Invalid.
func KindOfStatus(status int) Kind {
	for kind, mapping := range mappings {
		if mapping.http == status {
			return kind
		}
	}
	if status < Failed.HTTPStatus() {
		return Invalid
	}
	return Failed
}

var mappings = map[Kind]struct{ http, exit int }{
	Failed:          {500, 1},
	Invalid:         {400, 2},
	NotFound:        {404, 2},
	Conflict:        {409, 2},
	Unauthenticated: {401, 3},
	Blocked:         {403, 3},
}

// Error is an error with a kind and, usually, a hint.
type Error struct {
	kind Kind
	hint string
	err  error
}

// Errorf formats as fmt.Errorf does, %w included.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{kind: k, err: fmt.Errorf(format, args...)}
}

// Hint returns a copy of e that says what to do next, in whole sentences.
func (e *Error) Hint(format string, args ...any) *Error {
	return &Error{kind: e.kind, hint: fmt.Sprintf(format, args...), err: e.err}
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.kind
	}
	return Failed
}

// HintOf returns the outermost hint in err's chain, or "".
func HintOf(err error) string {
	for e, ok := errors.AsType[*Error](err); ok; e, ok = errors.AsType[*Error](e.err) {
		if e.hint != "" {
			return e.hint
		}
	}
	// Any write can meet a full disk, so the advice stands here once.
	if errors.Is(err, syscall.ENOSPC) {
		return DiskFullHint
	}
	return ""
}

// DiskFullHint is the advice for a data folder with no room left.
const DiskFullHint = "The disk is full. Free space with `hangar sb rm` and `hangar gc`, or move HANGAR_DATA_DIR."
