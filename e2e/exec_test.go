package e2e

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// started runs a command until it has printed one line.
func (u *user) started(command *exec.Cmd) {
	u.t.Helper()
	output, err := command.StdoutPipe()
	u.must(err)
	u.must(command.Start())
	u.await(output, "\n")
}

// await reads up to and including word.
func (u *user) await(from io.Reader, word string) string {
	u.t.Helper()
	var seen []byte
	for next := make([]byte, 1); !bytes.HasSuffix(seen, []byte(word)); seen = append(seen, next[0]) {
		if _, err := from.Read(next); err != nil {
			u.t.Fatalf("no %q in %q: %v", word, seen, err)
		}
	}
	return string(seen)
}

func TestExec(t *testing.T) {
	owner := newUser(t)
	owner.empty("box")
	script := func(text string) []string { return args("sb", "exec", "box", "--", "sh", "-c", text) }

	t.Run("the status is the command's", func(t *testing.T) {
		u := owner.during(t)
		equal(t, u.try(script("echo out; echo err >&2; exit 42")...), result{42, "out\n", "err\n"})
		equal(t, u.try(script("kill -9 $$")...), result{status: 137})
		u.fails(127, args("sb", "exec", "box", "--", "nosuchcmd"), "nosuchcmd")
		u.fails(124, args("sb", "exec", "box", "--timeout", "0.2", "--", "sleep", "600"), "timed out")
	})

	t.Run("arguments and bytes pass exactly", func(t *testing.T) {
		u := owner.during(t)
		equal(t, u.run("sb", "exec", "box", "--", "printf", "[%s]", "a b", "", "$HOME;*", "\xff", "--json"), "[a b][][$HOME;*][\xff][--json]")
		data := make([]byte, 8<<20)
		_, _ = rand.Read(data)
		cat := u.hangar("sb", "exec", "box", "--", "cat")
		cat.Stdin = bytes.NewReader(data)
		equal(t, u.finish(cat) == result{stdout: string(data)}, true)
	})

	t.Run("a background child neither blocks nor dies", func(t *testing.T) {
		u := owner.during(t)
		equal(t, u.inside("box", "(until test -e /tmp/go; do sleep 0.05; done; echo late; touch /tmp/lived) & echo up"), "up")
		u.inside("box", "touch /tmp/go; until test -e /tmp/lived; do sleep 0.05; done")
	})

	t.Run("signals are passed on", func(t *testing.T) {
		u := owner.during(t)
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			command := u.hangar(script("trap 'exit 9' INT TERM; echo ready; while :; do sleep 0.05; done")...)
			u.started(command)
			u.must(command.Process.Signal(signal))
			_ = command.Wait()
			equal(t, command.ProcessState.ExitCode(), 9)
		}
	})

	t.Run("a terminal has the caller's size, and follows it", func(t *testing.T) {
		u := owner.during(t)
		command := u.hangar("sb", "exec", "-it", "box", "--", "sh", "-c", `trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.05; done`)
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 41, Cols: 133})
		u.must(err)
		defer terminal.Close()
		contains(t, u.await(terminal, "\n"), "41 133")
		u.must(pty.Setsize(terminal, &pty.Winsize{Rows: 30, Cols: 90}))
		u.await(terminal, "30 90")
		u.must(command.Wait())
	})

	t.Run("a shell reads a script from a pipe", func(t *testing.T) {
		u := owner.during(t)
		shell := u.hangar("sb", "shell", "box")
		shell.Stdin = strings.NewReader("echo $USER; exit 5")
		equal(t, u.finish(shell), result{5, "agent\n", ""})
	})

	t.Run("files are copied both ways", func(t *testing.T) {
		u := owner.during(t)
		u.sh("mkdir -p tree/deep; printf 'a\\r\\n' > 'tree/deep/é x'; chmod 751 tree/deep/*; ln -s deep tree/link; touch -d 2020-01-02 tree/deep/*")
		u.run("sb", "cp", "tree", "box:/tmp")
		u.run("sb", "cp", "box:/tmp/tree", "back")
		const listing = "; find . -type l -printf '%p %l\n' -o -type f -printf '%p %m %s %TF\n' | sort"
		equal(t, u.sh("cd back"+listing), "./deep/é x 751 3 2020-01-02\n./link deep")
		u.fails(2, args("sb", "cp", "box:nothing", "."), "nothing")
		u.fails(1, args("sb", "cp", "tree", "box:/usr"), "/usr/tree", "read-only")
	})

	t.Run("a lost connection is hangar's failure", func(t *testing.T) {
		u := owner.during(t)
		var said strings.Builder
		command := u.hangar(script("echo ready; sleep 600")...)
		command.Stderr = &said
		u.started(command)
		u.kill()
		_ = command.Wait()
		equal(t, command.ProcessState.ExitCode(), 125)
		contains(t, said.String(), "connection to the server was lost")
	})
}

func TestProgressOnATerminalIsLive(t *testing.T) {
	u := newUser(t).repo("app", "start: echo fetching things; until test -e /tmp/go; do sleep 0.05; done")
	up := u.with("TERM=xterm").hangar("up")
	terminal, err := pty.StartWithSize(up, &pty.Winsize{Rows: 24, Cols: 80})
	u.must(err)
	defer terminal.Close()
	contains(t, u.await(terminal, "fetching things"), "✓ sandbox")
	u.inside("app", "touch /tmp/go")
	contains(t, u.await(terminal, "app is ready"), "✓ start")
	u.must(up.Wait())
}

func TestASandboxSeesNothingOfItsHostOrItsNeighbour(t *testing.T) {
	u := newUser(t, "CANARY=from-the-server")
	u.write("secret", "canary")
	u.empty("one")
	u.empty("two")
	u.inside("two", "echo canary > /tmp/mine; hangar-agent svc add web --port 9418 -- git daemon --port=9418; hangar-agent svc wait web")
	realHome, err := os.UserHomeDir()
	u.must(err)
	equal(t, u.inside("one", `
		for path in `+u.home+` `+u.data+` /tmp/mine; do test ! -e $path || echo "sees $path"; done
		ls -A `+realHome+` 2>/dev/null || true
		grep -ls CANARY /proc/[0-9]*/environ || true
		grep -ls git /proc/[0-9]*/comm || true
		(: </dev/tcp/127.0.0.1/9418) 2>/dev/null && echo "reaches its neighbour"
		kill -9 1 2>/dev/null && echo "may kill the agent"
		echo done`), "done")
}
