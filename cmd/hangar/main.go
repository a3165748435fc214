// Command hangar gives a coding agent a computer on which a repo already works.
package main

import (
	"os"

	"github.com/hangar/hangar/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
