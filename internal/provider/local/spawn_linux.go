package local

import (
	"context"
	"os/exec"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runsc returns a command of runsc's that knows the sandbox.
func (in instance) runsc(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, slices.Concat([]string{in.stateFlag()}, args)...)
	cmd.Dir, cmd.Env = string(in), []string{}
	return cmd
}

// spawn starts runsc in groups, from a thread that is used for nothing afterwards.
func spawn(cmd *exec.Cmd, groups []cgroup) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that it ends with this goroutine
		skipBarrierRegistration()
		result <- startIn(groups, cmd)
	}()
	return <-result
}

// skipBarrierRegistration has one call succeed at once, for this thread and all that it starts.
// Each runsc process begins by registering for a memory barrier that only gVisor's KVM platform
// uses. That sleeps for about 10 ms, and a restore runs six such processes one after another.
func skipBarrierRegistration() {
	const (
		registerPrivateExpedited = 1 << 4
		number, firstArgument    = 0, 16 // offsets in seccomp_data
		load, ifEqual, verdict   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	)
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: ifEqual, K: unix.SYS_MEMBARRIER, Jf: 3},
		{Code: load, K: firstArgument},
		{Code: ifEqual, K: registerPrivateExpedited, Jf: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ERRNO}, // with the error 0
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// A refusal costs only that time.
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
}
