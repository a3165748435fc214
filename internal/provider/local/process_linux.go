package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// runsc knows a sandbox's folder as its working directory. The real path may be
// too long for a socket, or hold a comma or colon, which --overlay2 cannot take.
const (
	workingDir    = "/proc/self/cwd"
	overlayMedium = "dir=" + workingDir
)

// A sandbox is three processes, here by their first arguments. The keeper is
// `runsc run`: it starts the other two and reaps them, so no zombie is left even
// where the machine's first process reaps nothing. Each service adds a keeper and a gofer.
const (
	keeperName = "runsc-keeper"
	kernelName = "runsc-sandbox"
	goferName  = "runsc-gofer"
)

// How long a keeper gets to reap a child that was killed, and to end by itself once they all are.
const (
	reapGrace   = 500 * time.Millisecond
	keeperGrace = 2 * time.Second
)

// stateFlag is among the arguments of each of the sandbox's processes, and of no others.
func (in instance) stateFlag() string { return "--root=" + workingDir + "/" + in.name() }

// isolated starts a process in a session of its own, as root of a user
// namespace that maps only the caller. Root takes the same path as anyone else.
func isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Setsid:       true,
		Cloneflags:   syscall.CLONE_NEWUSER,
		Unshareflags: syscall.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// stop kills the sandbox's processes and waits until they are gone. No pid is
// ever recorded, so none can be stale; and the lock proves that any are left.
func stop(ctx context.Context, in instance) error {
	patience := time.Now().Add(keeperGrace)
	return poll(ctx, func() (bool, error) {
		if running, err := in.running(); !running {
			return true, err
		}
		// Gofers go first: a keeper whose kernel has ended may not stay to reap one.
		names := []string{goferName, kernelName}
		if time.Now().After(patience) {
			names = append(names, keeperName)
		}
		for _, name := range names {
			if err := kill(in, name); err != nil {
				return false, err
			}
		}
		return false, nil
	})
}

// kill gives the processes of that name a moment to be reaped.
func kill(in instance, name string) error {
	processes, err := findProcesses(in, name)
	defer release(processes)
	for _, process := range processes {
		if err := process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, os.ErrPermission) {
			return err
		}
	}
	exists := func(process *os.Process) bool { return process.Signal(syscall.Signal(0)) == nil }
	for patience := time.Now().Add(reapGrace); slices.ContainsFunc(processes, exists) && time.Now().Before(patience); {
		time.Sleep(time.Millisecond)
	}
	return err
}

// findProcesses returns the sandbox's processes of that name, and with those arguments. The caller releases them.
func findProcesses(in instance, name string, with ...string) (found []*os.Process, _ error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	matches := func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		args := strings.Split(string(line), "\x00")
		lacks := func(arg string) bool { return !slices.Contains(args, arg) }
		return args[0] == name && !lacks(in.stateFlag()) && !slices.ContainsFunc(with, lacks)
	}
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pid == 0 || !matches(pid) {
			continue
		}
		// The handle pins the process, so the second look holds until it is released.
		process, err := os.FindProcess(pid)
		if err != nil {
			return found, err
		}
		if matches(pid) {
			found = append(found, process)
		} else {
			_ = process.Release()
		}
	}
	return found, nil
}

func release(processes []*os.Process) {
	for _, process := range processes {
		_ = process.Release()
	}
}
