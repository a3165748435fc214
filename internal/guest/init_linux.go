package guest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/guest/archive"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/guest/relay"
	"github.com/hangar/hangar/internal/guest/sidecar"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/guest/svc"
	"github.com/hangar/hangar/internal/link"
)

// runInit is the sandbox's first process. It returns only if it cannot start.
func runInit(args []string) error {
	flags := flag.NewFlagSet("init", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	dial, listen, keyText := flags.String("dial", "", ""), flags.String("listen", "", ""), flags.String("key", "", "")
	allowRoot, threads := flags.Bool("allow-root", false, ""), flags.Int("threads", 0, "")
	bounded, ownNetwork := flags.Bool("bound-root", false, ""), flags.Bool("own-network", false, "")
	port := flags.Uint("port", 0, "")
	containers := sidecar.Containers{}
	flags.Func("service", "", containers.Set)
	if flags.Parse(args) != nil || flags.NArg() > 0 || (*dial == "") == (*listen == "") {
		return usageError("init (--dial | --listen) SOCKET --key PUBLIC_KEY [--allow-root | --bound-root] [--own-network] [--threads N] [--port N] [--service NAME=ADDRESS]...")
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(*keyText))
	if err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	if err := becomeInit(); err != nil {
		return err
	}
	if *bounded {
		if err := boundRoot(); err != nil {
			return err
		}
	}
	options := Options{
		Key: key, User: workloadUser(),
		AllowRoot: *allowRoot, SvcSocket: svc.SocketIn(link.Layout{}), Timing: supervisor.DefaultTiming, Relay: relay.Defaults, Containers: containers,
	}
	if os.Getuid() == 0 {
		options.SetHostname = setHostname
		closePackFolder()
	} else if *port != 0 { // as in a pod, where the agent can have no user of its own
		if err := shieldFromKill(); err != nil {
			return err
		}
	}
	if *ownNetwork {
		options.Relay.Proxy = "" // programs reach the outside by themselves
	}
	if containers.Apart() {
		options.Relay.DNS = append(options.Relay.DNS, relay.DockerDNS)
	}
	agent, err := New(options)
	if err != nil {
		return err
	}
	reserveThreads(*threads)
	if *port != 0 {
		if err := agent.openPort(*port); err != nil {
			return err
		}
	}
	if *dial != "" {
		agent.KeepLinked(context.Background(), *dial)
		return nil
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: *listen})
	if err == nil {
		agent.AcceptLinks(listener)
	}
	return err
}

// reserveThreads is for a limit on processes that the agent shares with the workload.
// A Go program dies if it is refused a thread, but it keeps for good those that it has made.
func reserveThreads(count int) {
	var locked sync.WaitGroup
	locked.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

// stopSignals would end or suspend a Go program. The runtime drops the rest by
// itself, and under gVisor each one that is caught adds to the time of a start.
var stopSignals = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE,
	unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGSYS,
}

// becomeInit shields this process from the workload, and gives children a clean start.
func becomeInit() error {
	// Caught and dropped, not ignored: children would inherit being ignored.
	signal.Notify(make(chan os.Signal, 1), stopSignals...)
	process.ReapOrphans()
	syscall.Umask(archive.Umask)
	// Kernels before 5.11 lack this, and a runtime passes on no descriptor unasked.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	// Where the workload has our uid, this keeps it out of our memory and descriptors.
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// boundRoot keeps from a command that becomes root what would let it mount, or trace this process.
func boundRoot() error {
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE} {
		// Each thread has its own set, and any may start a command.
		if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability, 0); errno != 0 {
			return fmt.Errorf("limit what root may do: %w", errno)
		}
	}
	return nil
}

// setHostname makes the name resolve, and renames the machine unless, as in a container, even root may not.
func setHostname(name string) error {
	if !supervisor.IsName(name) {
		return fmt.Errorf("%q is not a host name", name)
	}
	hosts, err := os.ReadFile("/etc/hosts")
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if named := withHostname(string(hosts), name); named != string(hosts) {
		if err := os.WriteFile("/etc/hosts", []byte(named), 0o644); err != nil {
			return err
		}
	}
	if err := unix.Sethostname([]byte(name)); !errors.Is(err, unix.EPERM) {
		return err
	}
	return nil
}

// withHostname returns a hosts file in which name replaces any earlier name of the sandbox.
func withHostname(hosts, name string) string {
	const label = " # this sandbox"
	var kept strings.Builder
	for line := range strings.Lines(hosts) {
		if line = strings.TrimSuffix(line, "\n"); !strings.HasSuffix(line, label) {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String() + "127.0.0.1\t" + name + label + "\n"
}
