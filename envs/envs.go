// Package envs holds the environment specs that ship with hangar.
package envs

import "embed"

// FS has one spec a file.
//
//go:embed *.yaml
var FS embed.FS
