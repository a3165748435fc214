package sandbox

import (
	"context"
	"strings"
	"sync"

	"github.com/hangar/hangar/internal/redact"
)

// masker returns what hides the secrets of the sandbox as r has it. They are looked up at
// its first use, which most starts never come to. It takes no lock of the manager's or a box's.
func (m *Manager) masker(r record) func(string) string {
	r.mask, r.Attempt.Steps = nil, nil // one would keep every earlier masker alive, and the other is edited in place
	redactor := sync.OnceValue(func() *redact.Redactor { return m.Redactor(context.Background(), dossier(r)) })
	return func(text string) string {
		if text == "" {
			return ""
		}
		return redactor().String(text)
	}
}

// holdingSecrets names those of the variables whose values r masks.
func (r *record) holdingSecrets(variables []string) (names []string) {
	for _, variable := range variables {
		if name, value, _ := strings.Cut(variable, "="); r.mask(value) != value {
			names = append(names, name)
		}
	}
	return names
}

func (b *box) mask(text string) string { return b.now().mask(text) }

// MaskError is for an error that may quote the sandbox with that id, and came over a link from Attach.
func (m *Manager) MaskError(id string, err error) error {
	if b, gone := m.byID(id); gone == nil {
		return b.maskError(err)
	}
	return err
}

// maskError keeps the chain of err, and so its kind and hint.
func (b *box) maskError(err error) error {
	if err == nil {
		return nil
	}
	if text := b.mask(err.Error()); text != err.Error() {
		return maskedError{text, err}
	}
	return err
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }
