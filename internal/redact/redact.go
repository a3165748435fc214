// Package redact masks secrets in text, and finds them in files.
//
// It looks for each secret as it is, in base64 at any alignment, URL-escaped and
// JSON-escaped, and for each long line of a secret of several. That stops
// accidents, but not a program that means to smuggle a secret out.
//
// A very short secret can't be told from ordinary text. One under [MinMasked]
// bytes is ignored, and one under [MinDetected] is masked but not detected.
package redact

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// Mask stands in for a secret, or for several that overlap.
const Mask = "***"

const (
	// MinMasked is the length of the shortest secret that is masked.
	MinMasked = 4
	// MinDetected is the length of the shortest secret that a Detector reports.
	// A shorter one would turn up by chance in any large file.
	MinDetected = 8
)

// Redactor knows a set of secrets. It is safe for concurrent use.
type Redactor struct {
	// Each is made when first needed, since most callers need only one.
	masked, detected func() *matcher
}

// New returns a Redactor of these secrets, of which there may be none.
func New(secrets ...string) *Redactor {
	secrets = slices.Clone(secrets)
	return &Redactor{masked: lazyMatcher(secrets, MinMasked), detected: lazyMatcher(secrets, MinDetected)}
}

func lazyMatcher(secrets []string, shortest int) func() *matcher {
	return sync.OnceValue(func() *matcher { return matcherOf(secrets, shortest) })
}

func matcherOf(secrets []string, shortest int) *matcher {
	var patterns []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			patterns = append(patterns, forms(secret)...)
		}
	}
	return newMatcher(slices.DeleteFunc(patterns, func(form string) bool { return len(form) < shortest }))
}

// String returns text with its secrets masked.
func (r *Redactor) String(text string) string {
	var out strings.Builder
	w := writer{matcher: r.masked(), to: &out, held: []byte(text)}
	_ = w.Close() // a Builder takes anything
	return out.String()
}

// Writer masks secrets on their way to w, however the writes split them. It holds
// back only a tail that could begin one. Close writes that out, and leaves both open.
// Each stream needs a Writer of its own, which is not safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	return &writer{matcher: r.masked(), to: w}
}

// Detector returns a new Detector of the secrets.
func (r *Redactor) Detector() *Detector { return &Detector{matcher: r.detected()} }

// Found reads content to its end, and reports whether it holds a secret.
func (r *Redactor) Found(content io.Reader) (bool, error) {
	d := r.Detector()
	_, err := io.Copy(d, content)
	return d.Found(), err
}
