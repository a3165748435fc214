package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
// where the machine's first process reaps nothing.
const (
	keeperName = "runsc-keeper"
	kernelName = "runsc-sandbox"
	goferName  = "runsc-gofer"
)

// keeperGrace is how long the keeper gets to end by itself once its children are killed.
const keeperGrace = 2 * time.Second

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

// start limits each of a build's folders to diskBytes, unless that is 0.
func start(in instance, runsc string, groups []cgroup, diskBytes int64) error {
	overlay := "--overlay2=all:" + overlayMedium
	if diskBytes > 0 {
		overlay += fmt.Sprint(",size=", diskBytes)
	}
	lock, err := in.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	log, err := os.OpenFile(in.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	keeper := &exec.Cmd{
		Path: runsc,
		Args: []string{
			keeperName, in.stateFlag(),
			"--network=none", "--host-uds=open", "--ignore-cgroups", overlay,
			"run", "--bundle=" + string(in), "sandbox",
		},
		Dir: string(in),
		Env: []string{},
		// The keeper and the kernel both hold on to their standard input.
		Stdin: lock, Stdout: log, Stderr: log,
		SysProcAttr: isolated(),
	}
	if err := startIn(groups, keeper); err != nil {
		return err
	}
	go func() { _ = keeper.Wait() }() // only to reap it: the next server could not learn the status
	return nil
}

// stop kills the sandbox's processes and waits until they are gone. No pid is
// ever recorded, so none can be stale; and the lock proves that any are left.
func stop(ctx context.Context, in instance) error {
	patience := time.Now().Add(keeperGrace)
	return poll(ctx, func() (bool, error) {
		if running, err := in.running(); !running {
			return true, err
		}
		names := []string{kernelName, goferName}
		if time.Now().After(patience) {
			names = append(names, keeperName)
		}
		return false, kill(in, names)
	})
}

func kill(in instance, names []string) error {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	matches := func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		args := strings.Split(string(line), "\x00")
		return slices.Contains(names, args[0]) && slices.Contains(args, in.stateFlag())
	}
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pid == 0 || !matches(pid) {
			continue
		}
		// The handle pins the process, so the second look holds until the signal.
		process, err := os.FindProcess(pid)
		if err != nil {
			return err
		}
		if matches(pid) {
			err = process.Kill()
		}
		_ = process.Release()
		if err != nil && !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, os.ErrPermission) {
			return err
		}
	}
	return nil
}
