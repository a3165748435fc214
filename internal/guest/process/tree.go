package process

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strconv"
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
	tree := p.tree()
	signalAll(tree, syscall.SIGTERM)
	signalAll(tree, syscall.SIGCONT)
	for began := time.Now(); len(tree) > 0 && time.Since(began) < grace; tree = p.tree() {
		pause(began)
	}
	if len(tree) > 0 {
		p.Kill()
	}
}

// Kill is Stop with no warning.
func (p *Process) Kill() {
	for began := time.Now(); time.Since(began) < killPatience; pause(began) {
		tree := p.tree()
		if len(tree) == 0 {
			return
		}
		// A group is signalled at one stroke, however fast it forks.
		p.Signal(syscall.SIGKILL)
		signalAll(tree, syscall.SIGKILL)
	}
}

func pause(began time.Time) {
	time.Sleep(min(2*time.Millisecond+time.Since(began)/4, 100*time.Millisecond))
}

func signalAll(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig)
	}
}

// tree lists p, the processes that bear its mark, and their descendants, which
// may have changed the limit. Zombies count: their threads can still hold a port.
func (p *Process) tree() []int {
	root := p.pid
	select {
	case <-p.exited:
		root = 0
	default:
	}
	var tree []int
	unmarked := map[int][]int{} // by parent
	self := os.Getpid()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == self {
			continue
		}
		switch parent, m, ok := readStat(pid); {
		case !ok:
		case m == p.mark, pid == root && parent == self:
			tree = append(tree, pid)
		default:
			unmarked[parent] = append(unmarked[parent], pid)
		}
	}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, unmarked[tree[i]]...)
	}
	return tree
}

func readStat(pid int) (parent int, m mark, ok bool) {
	// Fields as proc(5) numbers them. The second, the name, may hold anything.
	const afterName, ppid, rsslim = 3, 4, 25
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= rsslim-afterName {
		return 0, 0, false
	}
	parent, _ = strconv.Atoi(string(fields[ppid-afterName]))
	limit, _ := strconv.ParseUint(string(fields[rsslim-afterName]), 10, 64)
	return parent, mark(limit), true
}
