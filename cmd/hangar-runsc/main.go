//go:build linux

// Command hangar-runsc is gVisor's runsc, linked from its Go module so that
// hangar needs nothing else installed.
package main

import (
	"os"
	"runtime/debug"
	"slices"
	"time"

	"gvisor.dev/gvisor/runsc/cli"
	"gvisor.dev/gvisor/runsc/cmd"
	"gvisor.dev/gvisor/runsc/cmd/sentry/sentrycmd"
	"gvisor.dev/gvisor/runsc/cmd/util"
)

// oneProgram has runsc be its own kernel. Otherwise it wants a folder of helpers, which `go install` cannot make.
const oneProgram = "--sidecar-usage-policy=LEGACY_DEPRECATED_SLOW_EMBEDDED_FALLBACK"

func main() {
	// A start makes much garbage, chiefly in compiling seccomp filters. Collecting
	// it afterwards saves a tenth of the time, and leaves an idle sandbox smaller.
	usual := debug.SetGCPercent(800)
	time.AfterFunc(time.Second, func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
	os.Args = slices.Insert(os.Args, 1, oneProgram)
	cli.Run(nil, commands(), nil)
}

// commands are those that hangar, Docker and containerd call, and that runsc calls on itself.
// gVisor's own list brings with it a prebuilt program of 47 MB, for checkpoints in cloud storage.
func commands() map[util.SubCommand]string {
	groups := map[util.SubCommand]string{}
	for group, members := range map[string][]util.SubCommand{
		"": {
			new(cmd.Checkpoint), new(cmd.Create), new(cmd.Debug), new(cmd.Delete), new(cmd.Events), new(cmd.Exec),
			new(cmd.Features), new(cmd.Kill), new(cmd.List), new(cmd.Pause), new(cmd.PortForward), new(cmd.PS),
			new(cmd.Restore), new(cmd.Resume), new(cmd.Run), new(cmd.Start), new(cmd.State), new(cmd.Update), new(cmd.Wait),
		},
		"internal use only": {new(sentrycmd.Boot), new(cmd.Gofer), new(sentrycmd.Umount)},
	} {
		for _, command := range members {
			groups[command] = group
		}
	}
	return groups
}
