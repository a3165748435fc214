//go:build linux

// Command hangar-runsc is gVisor's runsc, linked from its Go module so that
// hangar needs nothing else installed.
package main

import "gvisor.dev/gvisor/runsc/cli/maincli"

func main() { maincli.Main() }
