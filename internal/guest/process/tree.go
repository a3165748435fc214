//go:build linux

package process

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killPatience bounds the wait for a process that even SIGKILL does not end.
const killPatience = 10 * time.Second

// mark tells the processes of one tree from all others. It is their soft
// RLIMIT_RSS, a limit that neither Linux nor gVisor enforces. Unlike a session,
// a parent or a variable it survives setsid, a double fork and `env -i`, and
// unlike a cgroup or a subreaper it needs no privilege and no extra process.
type mark uint64

// newMark is random, and far above any amount of memory.
func newMark() mark { return mark(1<<61 | rand.Uint64N(1<<61)) }

// wear puts the mark on this process, for a child to inherit.
func (m mark) wear() (undo func(), err error) {
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_RSS, &own); err != nil {
		return nil, err
	}
	undo = func() { _ = unix.Setrlimit(unix.RLIMIT_RSS, &own) }
	return undo, unix.Setrlimit(unix.RLIMIT_RSS, &unix.Rlimit{Cur: uint64(m), Max: own.Max})
}

// Stop asks p and all that it ever started to end, kills what is left after
// grace, and returns once they are gone. p itself may have exited long ago.
func (p *Process) Stop(grace time.Duration) {
	members := p.tree(nil)
	members.signal(syscall.SIGTERM)
	members.signal(syscall.SIGCONT)
	for began := time.Now(); len(members) > 0 && time.Since(began) < grace; members = p.tree(members) {
		pause(began)
	}
	p.kill(members)
}

// Kill is Stop with no warning.
func (p *Process) Kill() { p.kill(p.tree(nil)) }

func (p *Process) kill(members tree) {
	for began := time.Now(); len(members) > 0 && time.Since(began) < killPatience; members = p.tree(members) {
		members.signal(syscall.SIGKILL)
		pause(began)
	}
}

func pause(began time.Time) {
	time.Sleep(min(2*time.Millisecond+time.Since(began)/4, 100*time.Millisecond))
}

// identity is a process for all time, which its pid alone is not.
type identity struct {
	pid     int
	started string
}

// tree gives each member's process group.
type tree map[identity]int

// signal goes by group, which also reaches a child forked since the listing.
// A tree begins with a new session, so its groups hold no stranger.
func (t tree) signal(sig syscall.Signal) {
	own := syscall.Getpgrp()
	for _, group := range slices.Compact(slices.Sorted(maps.Values(t))) {
		if group > 1 && group != own {
			_ = syscall.Kill(-group, sig)
		}
	}
}

// tree lists p, the processes that bear its mark, and their descendants, which
// may have changed the limit; those it keeps from known when their parents die.
// Zombies count, because their threads can still hold a port.
func (p *Process) tree(known tree) tree {
	root := p.pid
	select {
	case <-p.exited:
		root = 0
	default:
	}
	var found []stat
	others := map[int][]stat{} // by parent
	self := os.Getpid()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == self {
			continue
		}
		switch s, ok := readStat(pid); {
		case !ok:
		case s.mark == p.mark, known[s.identity] != 0, pid == root && s.parent == self:
			found = append(found, s)
		default:
			others[s.parent] = append(others[s.parent], s)
		}
	}
	members := tree{}
	for i := 0; i < len(found); i++ {
		members[found[i].identity] = found[i].group
		found = append(found, others[found[i].pid]...)
	}
	return members
}

// session is those of the tree that have not left p's terminal.
func (p *Process) session() tree {
	members := p.tree(nil)
	maps.DeleteFunc(members, func(member identity, _ int) bool {
		session, _ := unix.Getsid(member.pid)
		return session != p.pid
	})
	return members
}

type stat struct {
	identity
	parent, group int
	mark          mark
}

func readStat(pid int) (stat, bool) {
	// Fields as proc(5) numbers them. The second, the name, may hold anything.
	const afterName, ppid, pgrp, starttime, rsslim = 3, 4, 5, 22, 25
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= rsslim-afterName {
		return stat{}, false
	}
	parent, _ := strconv.Atoi(fields[ppid-afterName])
	group, _ := strconv.Atoi(fields[pgrp-afterName])
	limit, _ := strconv.ParseUint(fields[rsslim-afterName], 10, 64)
	return stat{identity{pid, fields[starttime-afterName]}, parent, group, mark(limit)}, true
}
