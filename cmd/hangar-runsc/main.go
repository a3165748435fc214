//go:build linux

// Command hangar-runsc is gVisor's runsc, linked from its Go module so that
// hangar needs nothing else installed.
package main

import (
	"runtime/debug"
	"time"

	"gvisor.dev/gvisor/runsc/cli/maincli"
)

func main() {
	// A start makes much garbage, chiefly in compiling seccomp filters. Collecting
	// it afterwards saves a tenth of the time, and leaves an idle sandbox smaller.
	usual := debug.SetGCPercent(800)
	time.AfterFunc(time.Second, func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
	maincli.Main()
}
