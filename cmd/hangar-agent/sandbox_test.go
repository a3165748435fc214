//go:build linux

package main

// These tests run the real program in gVisor, for what differs there: the change
// of user, /proc, terminals and the network stack. internal/guest tests the rest.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pkg/sftp"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
)

// outside is a server that allows *.allowed.test, and answers each connection with its destination.
func outside() link.Mux {
	mux := link.Mux{}
	link.Lookup.Handle(mux, func(_ context.Context, asked link.Host) ([]uint16, error) {
		if !strings.HasSuffix(asked.Host, ".allowed.test") {
			return nil, errors.New("no rule allows it")
		}
		return []uint16{443, 8001}, nil
	})
	link.Egress.HandleStream(mux, func(_ context.Context, to link.Destination, accept func(link.None) *link.Stream) error {
		_, err := fmt.Fprintf(accept(link.None{}), "outside %s:%d", to.Host, to.Port)
		return err
	})
	return mux
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, conn *link.Conn, script, output string) {
	t.Helper()
	if got := hangartest.Run(t, conn, script); got != output {
		t.Errorf("%s\ngot  %q\nwant %q", script, got, output)
	}
}

func TestInGVisor(t *testing.T) {
	sandbox := hangartest.NewInstance(t)
	sandbox.Config.Ports = []uint16{8001}
	conn := sandbox.Connect(t, outside())
	self, err := os.Open("/proc/self/exe")
	must(t, err)
	defer self.Close()
	_, err = conn.Run(t.Context(), link.Command{Script: "cat > /tmp/probe; chmod +x /tmp/probe"}, self, nil, nil)
	must(t, err)

	t.Run("a command has the user's rights and nothing else", func(t *testing.T) {
		want(t, conn, "id -u; id -G; umask", "1000\n1000\n0022")
		want(t, conn, "grep -E '^Cap(Inh|Prm|Eff)' /proc/self/status | cut -f2 | sort -u", "0000000000000000")
		want(t, conn, "ls /proc/$$/fd; true", "0\n1\n2")
		want(t, conn, "echo out > /dev/stdout; echo err > /dev/stderr", "out\nerr")
		want(t, conn, "uname -n; grep -c test /etc/hosts", "test\n1")
		want(t, conn, "for s in TERM KILL STOP; do kill -$s 1 2>/dev/null || echo no; done", "no\nno\nno")
	})

	t.Run("an archive is unpacked with the user's rights", func(t *testing.T) {
		packed, _, err := conn.Output(t.Context(), link.Command{Script: "cd $(mktemp -d); touch f; chmod 666 f; " + link.AgentPath + " tar -c ."}, 1<<20)
		must(t, err)
		for dir, wanted := range map[string]string{"/tmp/unpacked": "0 ", "/etc/unpacked": "1 mkdir /etc/unpacked: permission denied"} {
			var complaint strings.Builder
			exit, err := conn.Unpack(t.Context(), dir, bytes.NewReader(packed), &complaint)
			if got := fmt.Sprint(exit.Code, " ", &complaint); err != nil || got != wanted {
				t.Errorf("into %s: %s, %v", dir, got, err)
			}
		}
		want(t, conn, "stat -c '%u %g %a' /tmp/unpacked/f", "1000 1000 666")
	})

	t.Run("the link's socket is closed to commands, even while a server waits there", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		taken := make(chan error)
		go func() {
			_, err := sandbox.Provider.Connect(ctx, sandbox.ID)
			taken <- err
		}()
		want(t, conn, "/tmp/probe knock /run/hangar-link/socket || true", "dial unix /run/hangar-link/socket: connect: permission denied")
		cancel()
		if err := <-taken; !errors.Is(err, context.Canceled) {
			t.Errorf("the waiting server got %v", err)
		}
	})

	t.Run("a command that kills all it can leaves the agent", func(t *testing.T) {
		want(t, conn, "sleep 600 & kill -KILL -1; wait $! 2>/dev/null || echo $?", "137")
		want(t, conn, "hangar-agent svc status --json", "[]")
	})

	t.Run("the agent follows no link with its own rights", func(t *testing.T) {
		want(t, conn, `
			mkdir -p ~/.hangar/svc; rm -rf ~/.hangar/svc/logs; ln -s /etc ~/.hangar/svc/logs
			ln -sf /etc/hosts ~/.hangar/egress-refusals.log
			cp /etc/hosts /tmp/hosts
			hangar-agent svc add linked -- 'echo x; touch /tmp/wrote; sleep 600' >/dev/null
			until test -e /tmp/wrote; do sleep 0.05; done
			hangar-agent svc stop linked
			/tmp/probe fetch refused.test:443 >/dev/null || true
			rm ~/.hangar/svc/logs ~/.hangar/egress-refusals.log
			test ! -e /etc/linked.log; cmp /etc/hosts /tmp/hosts`, "linked: stopped")
	})

	t.Run("orphans are reaped", func(t *testing.T) {
		want(t, conn, "pid=$(sh -c 'sleep 0.1 >/dev/null & echo $!'); while test -e /proc/$pid; do sleep 0.05; done", "")
	})

	t.Run("a background child neither blocks nor dies", func(t *testing.T) {
		want(t, conn, "(until test -e /tmp/go; do sleep 0.05; done; echo late; touch /tmp/lived) & echo up", "up")
		want(t, conn, "touch /tmp/go; until test -e /tmp/lived; do sleep 0.05; done", "")
	})

	t.Run("a terminal has its size, and hears of changes", func(t *testing.T) {
		_, stream, err := link.Exec.Open(t.Context(), conn, link.Command{
			Script: `stty size </dev/tty; until [ "$(stty size)" = "30 90" ]; do sleep 0.05; done; echo resized; exec sleep 600`,
			TTY:    &link.Window{Rows: 41, Cols: 133}, Timeout: hangartest.Patience,
		})
		must(t, err)
		lines := bufio.NewReader(stream)
		for _, expected := range []string{"41 133\r\n", "resized\r\n"} {
			if line, _ := lines.ReadString('\n'); line != expected {
				t.Fatalf("got %q, want %q", line, expected)
			}
			must(t, stream.Notify(link.Notice{Resize: &link.Window{Rows: 30, Cols: 90}}))
		}
		_, err = stream.Write([]byte{3}) // Ctrl-C
		must(t, err)
		if exit, err := link.Wait(stream, nil, nil); err != nil || exit.Code != 130 {
			t.Errorf("after Ctrl-C: %+v, %v", exit, err)
		}
	})

	t.Run("a terminal delivers all output, and the end of input", func(t *testing.T) {
		var out strings.Builder
		command := link.Command{Script: "wc -c; seq 20000", TTY: &link.Window{}, Timeout: hangartest.Patience}
		exit, err := conn.Run(t.Context(), command, strings.NewReader("abc"), &out, nil)
		if text := out.String(); err != nil || exit.Code != 0 || !strings.Contains(text, "3\r\n1\r\n") || !strings.HasSuffix(text, "\n20000\r\n") {
			t.Errorf("%+v, %v: %.40q ... %q", exit, err, text, text[max(0, len(text)-20):])
		}
	})

	t.Run("a restart ends a server that left its session, parent and variables", func(t *testing.T) {
		want(t, conn, `
			hangar-agent svc add web --port 3000 -- '(env -i setsid /tmp/probe serve [::1]:3000 &); sleep 600' >/dev/null
			for i in 1 2 3 4 5; do
				hangar-agent svc wait web >/dev/null
				/tmp/probe fetch localhost:3000; echo
				hangar-agent svc restart web >/dev/null
			done | sort -u | grep -c '^app'
			hangar-agent svc stop web
			stat -c %U ~/.hangar/svc/logs/web.log
			/tmp/probe fetch localhost:3000 >/dev/null || echo free`, "5\nweb: stopped\nagent\nfree")
	})

	t.Run("names resolve for programs that know no proxy", func(t *testing.T) {
		want(t, conn, "/tmp/probe fetch a.allowed.test:443", "outside a.allowed.test:443")
		want(t, conn, "cat < /dev/tcp/b.allowed.test/443", "outside b.allowed.test:443")
		want(t, conn, "/tmp/probe fetch blob.test:443 >/dev/null || grep ^blob ~/.hangar/egress-refusals.log", "blob.test\tno rule allows it")
	})

	t.Run("an app and the relay share a port, whichever is first", func(t *testing.T) {
		want(t, conn, `
			/tmp/probe fetch before.allowed.test:8001; echo
			hangar-agent svc add shared --port 8001 -- /tmp/probe serve 0.0.0.0:8001 >/dev/null
			hangar-agent svc wait shared
			for host in before.allowed.test after.allowed.test; do /tmp/probe fetch $host:8001; echo; done
			/tmp/probe fetch 127.0.0.1:8001 | cut -c1-3`,
			"outside before.allowed.test:8001\nshared is ready\noutside before.allowed.test:8001\noutside after.allowed.test:8001\napp")
	})

	t.Run("files pass by SFTP and tar", func(t *testing.T) {
		_, stream, err := link.Exec.Open(t.Context(), conn, link.Command{Args: link.Args{link.AgentPath, "sftp"}})
		must(t, err)
		files, err := sftp.NewClientPipe(stream, stream)
		must(t, err)
		defer files.Close()
		must(t, files.Mkdir("from"))
		file, err := files.Create("from/note")
		must(t, err)
		_, err = io.WriteString(file, "hello")
		must(t, errors.Join(err, file.Close()))
		if _, err := files.Create("/etc/note"); !errors.Is(err, os.ErrPermission) {
			t.Errorf("writing to /etc: %v", err)
		}

		var packed bytes.Buffer
		_, err = conn.Run(t.Context(), link.Command{Args: link.Args{link.AgentPath, "tar", "-c", "from"}}, nil, &packed, nil)
		must(t, err)
		_, err = conn.Run(t.Context(), link.Command{Args: link.Args{link.AgentPath, "tar", "-x", "to/deep"}}, &packed, nil, nil)
		must(t, err)
		want(t, conn, "cat /workspace/to/deep/note", "hello")
		want(t, conn, "hangar-agent tar -c from 2>&1 >/dev/full | grep -c 'no space left on device'", "1")
	})

	t.Run("processes outlive the link", func(t *testing.T) {
		hangartest.Run(t, conn, "hangar-agent svc add kept --port 3001 -- /tmp/probe serve :3001; hangar-agent svc wait kept")
		before := hangartest.Run(t, conn, "/tmp/probe fetch localhost:3001")
		must(t, conn.Close())
		want(t, sandbox.Connect(t, outside()), "/tmp/probe fetch localhost:3001", before)
	})
}
