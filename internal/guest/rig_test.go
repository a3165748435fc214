//go:build linux

package guest_test

// These tests run an agent in this process, behind a real link, with real
// children. The agent reaps every child, so nothing here may use os/exec.

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest"
	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/guest/relay"
	"github.com/hangar/hangar/internal/guest/sidecar"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/guest/svc"
	"github.com/hangar/hangar/internal/link"
)

const patience = time.Minute

var app, _ = os.Executable()

// TestMain also serves as an app: `$APP serve ADDRESS` tells each client its pid.
// It is hangar-agent too, for what runs in a service's container.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "service" {
		// The real one would leave root for a user who can't read the test's files.
		panic(guest.RunService(account.Account{ID: os.Getuid()}, os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Args[1] == "tar" {
		os.Exit(guest.Main(os.Args[1:]))
	}
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	listener, err := net.Listen("tcp", os.Args[2])
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			fmt.Fprint(conn, os.Getpid())
			_ = conn.Close()
		}
	}
	fmt.Println(err)
	os.Exit(1)
}

// rig is an agent whose home is also its working folder.
type rig struct {
	*testing.T
	home    string
	options guest.Options
	key     ssh.Signer
	agent   *guest.Agent
	conn    *link.Conn
	// containers are the first processes of the services' containers.
	containers map[string]*process.Process
}

func newRig(t *testing.T, units ...link.Unit) *rig {
	return newRigWithGrace(t, 200*time.Millisecond, units...)
}

// newRigWithGrace gives a process that long between being asked to stop and being killed.
func newRigWithGrace(t *testing.T, grace time.Duration, units ...link.Unit) *rig {
	t.Parallel()
	r := &rig{T: t, home: t.TempDir(), key: newKey(t), containers: map[string]*process.Process{}}
	r.options = guest.Options{
		Key:       r.key.PublicKey(),
		User:      account.Account{Name: "tester", Home: r.home, ID: os.Getuid()},
		SvcSocket: fmt.Sprintf("@hangar-test/%d/%p", os.Getpid(), r),
		Relay:     relay.Options{DNS: []string{"127.0.0.1:0"}, Proxy: "127.0.0.1:0", Gateway: "127.0.0.1:0", Names: netip.MustParsePrefix("127.64.0.0/10"), LinkWait: patience},
		Timing: supervisor.Timing{
			FirstBackoff: time.Millisecond, MaxBackoff: 20 * time.Millisecond, QuickExit: patience,
			Settle: 10 * time.Millisecond, Steady: 300 * time.Millisecond, CheckLimit: patience, StopGrace: grace,
			Container: patience, Recheck: 50 * time.Millisecond,
		},
		Containers: sidecar.Containers{},
	}
	for _, unit := range units {
		if unit.Kind == link.Service {
			r.addContainer(unit)
		}
	}
	var err error
	r.agent, err = guest.New(r.options)
	r.must(err)
	t.Cleanup(func() { _ = r.agent.Close() })
	r.conn = r.connect(1, nil)
	r.configure(link.Config{Units: units})
	return r
}

func newKey(t *testing.T) ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	key, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// freePort has nothing listening. A socket that is only bound keeps the kernel from giving it to another test meanwhile.
func freePort(t *testing.T) uint16 {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(fd) })
	failure := errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, &syscall.SockaddrInet4{}))
	bound, err := syscall.Getsockname(fd)
	if err := errors.Join(failure, err); err != nil {
		t.Fatal(err)
	}
	return uint16(bound.(*syscall.SockaddrInet4).Port)
}

// socket returns the server's end of a new stream to the agent.
func (r *rig) socket() net.Conn {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	r.must(err)
	var ends [2]net.Conn
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "link")
		ends[i], err = net.FileConn(file)
		r.must(err)
		r.must(file.Close())
	}
	go func() { _ = r.agent.Serve(r.Context(), ends[0]) }()
	return ends[1]
}

func (r *rig) connect(lease int64, mux link.Mux) *link.Conn {
	conn, err := link.Connect(r.Context(), r.socket(), r.key, mux)
	r.must(err)
	_, err = link.Hello.Do(r.Context(), conn, link.Greeting{Version: link.Version, Lease: lease})
	r.must(err)
	return conn
}

func (r *rig) configure(config link.Config) {
	r.Helper()
	config.Env = append([]string{"APP=" + app}, config.Env...)
	_, err := link.Configure.Do(r.Context(), r.conn, config)
	r.must(err)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if got != want {
		r.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func (r *rig) contains(text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("%q lacks %q", text, part)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never saw that " + what)
		}
	}
}

type result struct {
	link.Exit
	stdout, stderr string
}

func (r *rig) run(command link.Command, stdin io.Reader) result {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	exit, err := r.conn.Run(ctx, command, stdin, &stdout, &stderr)
	r.must(err)
	return result{exit, stdout.String(), stderr.String()}
}

// sh runs a script that must succeed, and returns its output.
func (r *rig) sh(script string) string {
	r.Helper()
	got := r.run(link.Command{Script: script}, nil)
	if got.Code != 0 {
		r.Fatalf("%s: %+v", script, got)
	}
	return strings.TrimSpace(got.stdout)
}

func (r *rig) open(command link.Command) *link.Stream {
	r.Helper()
	_, stream, err := link.Exec.Open(r.Context(), r.conn, command)
	r.must(err)
	return stream
}

func (r *rig) svc(args ...string) result {
	var stdout, stderr strings.Builder
	code := svc.Command{Socket: r.options.SvcSocket, Stdout: &stdout, Stderr: &stderr}.Run(args)
	return result{link.Exit{Code: code}, stdout.String(), stderr.String()}
}

func (r *rig) write(name, content string) {
	r.Helper()
	r.must(os.WriteFile(filepath.Join(r.home, name), []byte(content), 0o644))
}

// read waits until a file in the home holds a whole line, and returns it all.
func (r *rig) read(name string) string {
	r.Helper()
	var content []byte
	r.eventually(name+" is written", func() bool {
		content, _ = os.ReadFile(filepath.Join(r.home, name))
		return strings.HasSuffix(string(content), "\n")
	})
	return strings.TrimSpace(string(content))
}

func (r *rig) alive(pid string) bool {
	r.Helper()
	n, err := strconv.Atoi(pid)
	r.must(err)
	return syscall.Kill(n, 0) == nil
}

// untilGo is a script that waits for the file "go", or for the test to end.
const untilGo = `while test -d "$HOME" && ! test -e "$HOME/go"; do sleep 0.02; done`
