//go:build linux

// Package account lets an agent that is root act with the rights of the
// sandbox's user. Any path that the user controls may be a link to something
// that only root can touch, so all work on such paths goes through here.
package account

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Account is the user for whom the agent works.
type Account struct {
	Name string
	Home string
	ID   int // of the user and of its group
}

// Credential is the identity to give a child, or nil if the agent has it already.
func (a Account) Credential() *syscall.Credential {
	if a.ID == os.Getuid() {
		return nil
	}
	return &syscall.Credential{Uid: uint32(a.ID), Gid: uint32(a.ID)}
}

// Do calls work with the user's rights and no others. Goroutines that work
// starts do not share them, and work must not call Do.
//
// Only one thread's effective ids change. Its real and saved ids stay root's,
// so the user can neither signal nor trace it. (gVisor has no setfsuid.)
func (a Account) Do(work func() error) error {
	if a.Credential() == nil {
		return work()
	}
	runtime.LockOSThread()
	defer func() {
		if setEffective(unix.SYS_SETRESUID, 0) != nil || setEffective(unix.SYS_SETRESGID, 0) != nil {
			panic("account: a thread cannot become root again")
		}
		runtime.UnlockOSThread()
	}()
	err := unix.Setgroups(nil) // unlike syscall's, for this thread alone
	if err == nil {
		err = setEffective(unix.SYS_SETRESGID, a.ID)
	}
	if err == nil {
		err = setEffective(unix.SYS_SETRESUID, a.ID)
	}
	if err != nil {
		return fmt.Errorf("act as %s: %w", a.Name, err)
	}
	return work()
}

// Open opens a plain file for the user, creating it and its folders if need be.
// It refuses a link or a pipe, which could lead anywhere or block for ever.
func (a Account) Open(path string, flag int) (file *os.File, err error) {
	err = a.Do(func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		file, err = os.OpenFile(path, flag|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o644)
		return err
	})
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return file, nil
}

// setEffective makes the system call itself: the library's applies to every thread.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
