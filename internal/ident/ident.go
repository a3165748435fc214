// Package ident makes identifiers.
package ident

import (
	"crypto/rand"
	"strings"
)

// New returns 12 random lower-case letters and digits (60 bits). It is safe in
// a host name, a file name and a git ref, and none is a prefix of another.
func New() string { return strings.ToLower(rand.Text()[:12]) }
