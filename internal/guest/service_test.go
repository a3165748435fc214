//go:build linux

package guest_test

// A container here is only its first process. It shares the test's files, and an
// address of its own is another one on loopback. The providers' suite has real ones.

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/guest/sidecar"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// The hosts of a service that shares the sandbox's loopback, and of one that does not.
const shared, apart = "127.0.0.1", "127.0.0.5"

// service runs script in a folder of its own, which is also its $HOME.
func service(t *testing.T, name, host string, port uint16, script string) link.Unit {
	dir := t.TempDir()
	return link.Unit{
		Name: name, Kind: link.Service, Port: port, Restart: "always", Env: []string{"APP=" + app, "HOST=" + host, "HOME=" + dir},
		Program: &link.Program{Args: []string{"sh", "-c", script}, Dir: dir, Ports: []uint16{port}},
	}
}

func server(t *testing.T, name, host string) link.Unit {
	port := freePort(t)
	return service(t, name, host, port, serveAt(host, port))
}

// addContainer starts a service's container, whose files go to ~/files.
func (r *rig) addContainer(unit link.Unit) {
	address := sidecar.Address(r.options.SvcSocket + "/" + unit.Name)
	if process.Getenv(unit.Env, "HOST") == apart {
		address = sidecar.Address(fmt.Sprintf("%s:%d", apart, freePort(r.T)))
	}
	container := sidecar.At(address)
	container.Unpack = link.Args{app, "tar", "-x", filepath.Join(r.home, "files")}
	r.options.Containers[unit.Name] = container
	r.startContainer(unit.Name)
	r.Cleanup(func() { r.containers[unit.Name].Kill() })
}

func (r *rig) startContainer(name string) {
	first, err := process.Start(r.options.User, process.Spec{
		Args: []string{app, "service", "--listen", string(r.options.Containers[name].Address)},
		Dir:  "/", Env: []string{"FIRST_PROCESS=1"}, Streams: process.Streams{Stdout: os.Stderr},
	})
	r.must(err)
	go first.Wait(context.Background())
	r.containers[name] = first
}

func (r *rig) recheck() string {
	r.Helper()
	statuses, err := link.Recheck.Do(r.Context(), r.conn, link.None{})
	r.must(err)
	var lines []string
	for _, status := range statuses {
		lines = append(lines, status.Name+": "+summary(status))
	}
	return strings.Join(lines, "\n")
}

// throughProxy returns what a server says by way of the proxy, which a client that ignores NO_PROXY would take.
func (r *rig) throughProxy(host string, port uint16) string {
	r.Helper()
	conn, err := net.Dial("tcp", r.sh("echo ${HTTP_PROXY#http://}"))
	r.must(err)
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s:%d HTTP/1.1\r\nConnection: close\r\n\r\n", host, port)
	answer, _ := io.ReadAll(conn)
	_, body, _ := strings.Cut(string(answer), "\r\n\r\n")
	return body
}

func TestAServiceAnswersAtItsNameAndAtLocalhost(t *testing.T) {
	for _, host := range []string{shared, apart} {
		t.Run(host, func(t *testing.T) {
			db := server(t, "db", host)
			r := newRig(t, db)
			r.launch(false, "db")
			pids := map[string]bool{}
			for range 3 {
				r.equal(r.svc("wait", "db").stdout, "db is ready\n")
				pid := r.ask(db.Port)
				r.equal(r.alive(pid), true)
				r.equal(r.throughProxy("db", db.Port), pid)
				pids[pid] = true
				r.equal(r.svc("restart", "db").Code, 0)
			}
			r.equal(len(pids), 3)
			r.contains(r.sh("echo $NO_PROXY,"), ",db,")

			r.equal(r.svc("stop", "db").stdout, "db: stopped\n")
			_, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", db.Port))
			r.contains(fmt.Sprint(err), "refused")
			r.equal(r.svc("start", "--all").Code, 0)
			r.equal(r.await("db"), "running, ready")
			r.contains(strings.Join(strings.Fields(r.svc("status").stdout), " "), fmt.Sprintf("db service running - 3 %d yes", db.Port))
		})
	}
}

func TestAServiceGetsOnlyItsOwnVariablesAndWaitsForNoStep(t *testing.T) {
	db := service(t, "db", shared, 0, `echo "$PWD $OWN [$SANDBOXS$FIRST_PROCESS$HTTP_PROXY]"; echo err >&2; cat; echo end; sleep 600`)
	db.Env = append(db.Env, "OWN=own")
	units := []link.Unit{step("install", "sleep 600"), db}
	r := newRig(t, units...)
	r.configure(link.Config{Env: []string{"SANDBOXS=1"}, Units: units})
	r.launch(false, "install", "db")
	r.equal(r.await("db"), "running, ready")
	r.eventually("all is logged", func() bool { return r.svc("logs", "db").stdout == db.Program.Dir+" own []\nerr\nend\n" })
}

func TestAServiceThatExitsBeforeItIsReadyFailsAtOnce(t *testing.T) {
	absent := service(t, "absent", shared, freePort(t), "")
	absent.Program.Args = []string{"no-such-server"}
	r := newRig(t, service(t, "db", shared, freePort(t), "echo no password was given >&2; exit 3"), absent)
	r.launch(false, "db", "absent")
	r.equal(r.await("db"), "failed, exited with status 3")
	r.equal(r.log("db", 10), "no password was given\n[hangar] exited with status 3\n")
	r.contains(r.svc("wait", "db").stderr, "no password was given")
	r.equal(r.await("absent"), "failed, exited with status 127")
	r.contains(r.log("absent", 10), "no-such-server: command not found")
}

func TestAServiceThatWasReadyIsStartedAgainWithNothingLeftOver(t *testing.T) {
	db := server(t, "db", apart)
	db.Program.Args[2] = "(setsid sleep 600 & echo $!); " + db.Program.Args[2]
	r := newRig(t, db)
	r.launch(false, "db")
	r.equal(r.await("db"), "running, ready")
	r.eventually("the daemon is logged", func() bool { return r.log("db", 1) != "" })
	daemon, first := strings.TrimSpace(r.log("db", 1)), r.ask(db.Port)
	r.sh("kill -KILL " + first)
	r.eventually("another answers", func() bool { pid := r.ask(db.Port); return pid != "" && pid != first })
	r.equal(r.alive(daemon), false)
}

func TestAServiceIsStoppedWithItsSignalAndThenKilled(t *testing.T) {
	db := service(t, "db", shared, 0, `trap 'echo heard' USR1; echo $$ >pid; while :; do sleep 600 & wait; done`)
	db.Program.StopSignal, db.Ready = "SIGUSR1", "test -s "+db.Program.Dir+"/pid"
	r := newRig(t, db)
	r.launch(false, "db")
	r.equal(r.await("db"), "running, ready")
	pid := r.sh("cat " + db.Program.Dir + "/pid")
	r.sh("kill -0 " + pid)
	r.equal(r.svc("stop", "db").Code, 0)
	r.contains(r.log("db", 10), "heard\n")
	r.equal(r.alive(pid), false)
}

func TestSignalsAreReadAsImagesNameThem(t *testing.T) {
	for text, want := range map[string]syscall.Signal{
		"SIGINT": 2, "quit": 3, "15": 15, "SIGRTMIN+3": 37, "RTMAX-1": 63, "SIGRTMIN": 34, "": 0, "0": 0, "65": 0, "-1": 0, "SIGNONE": 0,
	} {
		if got := process.ParseSignal(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestAServicesFilesAreCopiedBeforeEachStart(t *testing.T) {
	db := service(t, "db", shared, 0, "sleep 600")
	db.Program.Files = []string{"db.conf", "./init/"}
	r := newRig(t, db)
	r.launch(false, "db")
	r.equal(r.await("db"), "failed, could not start: db.conf is not in the checkout")

	r.sh(`echo one >db.conf; mkdir init; echo a >init/a.sql; echo x >init/run.sh; chmod +x init/run.sh
		ln -s ../db.conf init/inside; ln -s /etc/passwd init/outside; ln -s . init/loop; mkfifo init/pipe`)
	r.launch(true, "db")
	r.equal(r.await("db"), "running, ready")
	r.equal(r.sh("cd files; test -x 1/run.sh; test ! -L 1/inside; echo $(ls 1; cat 0 1/inside; readlink 1/outside 1/loop)"),
		"a.sql inside loop outside run.sh one one /etc/passwd .")

	r.sh("echo two >db.conf; rm init/*; echo b >init/b.sql")
	r.launch(true, "db")
	r.equal(r.await("db"), "running, ready")
	r.equal(r.sh("echo $(cat files/0; ls files/1)"), "two b.sql")

	for script, reason := range map[string]string{
		"ln -s /etc/passwd db.conf": "cannot read db.conf in the checkout: path escapes from parent",
		"mkfifo db.conf":            "db.conf is neither a file nor a folder",
	} {
		r.sh("rm db.conf; " + script)
		r.launch(true, "db")
		r.equal(r.await("db"), "failed, could not start: "+reason)
	}
}

func TestAReadyScriptTurnsToTheContainerForAProgramThatTheSandboxLacks(t *testing.T) {
	here, there := service(t, "here", shared, freePort(t), "sleep 600"), service(t, "there", shared, 0, "sleep 600")
	here.Ready, here.Env = `test "$OWN" = own; test -e "$HOME/up"`, append(here.Env, "OWN=own")
	there.Ready, there.Env = "is-up", append(there.Env, "PATH=/usr/bin:/bin:"+there.Program.Dir)
	r := newRig(t, here, there)
	r.sh("cd " + there.Program.Dir + "; echo 'test -e up || { echo no answer; exit 2; }' >is-up; chmod +x is-up")
	r.launch(false, "here", "there")
	r.reaches("here", "running, has a ready check that exited with status 1")
	r.reaches("there", `running, has a ready check that exited with status 2: "no answer"`)
	r.sh("touch up " + there.Program.Dir + "/up")
	r.equal(r.await("here"), "running, ready") // though nothing listens on its port
	r.equal(r.await("there"), "running, ready")
}

func TestAReadyScriptIsNotFooledByAForwardedPort(t *testing.T) {
	db := server(t, "db", apart)
	db.Program.Args[2] = untilGo + "; " + db.Program.Args[2]
	db.Ready = fmt.Sprintf("exec 2>/dev/null </dev/tcp/127.0.0.1/%d", db.Port)
	r := newRig(t, db)
	r.launch(false, "db")
	r.reaches("db", "running, has a ready check that exited with status 1")
	r.sh("touch " + db.Program.Dir + "/go")
	r.equal(r.await("db"), "running, ready")
	r.equal(r.alive(r.ask(db.Port)), true)
}

func TestAServerThatOnlyMakesTheDataIsNotTakenForTheService(t *testing.T) {
	port := freePort(t)
	db := service(t, "db", shared, port, fmt.Sprintf("(%s) & %s; %s", serveAt(shared, port), untilGo, serveAt("127.0.0.2", port)))
	db.Program.Rehearses = true
	r := newRig(t, db)
	r.launch(false, "db")
	r.sh(fmt.Sprintf("until (: </dev/tcp/127.0.0.1/%d) 2>/dev/null; do sleep 0.02; done", port))
	r.equal(r.recheck(), fmt.Sprintf("db: running, is not listening on port %d", port))
	r.sh("touch " + db.Program.Dir + "/go")
	r.equal(r.await("db"), "running, ready")
}

func TestAnOpenPortIsNotEnoughForAServiceWithAProtocol(t *testing.T) {
	cache := server(t, "cache", apart)
	cache.Program.Protocol = link.Redis
	r := newRig(t, cache)
	r.launch(false, "cache")
	r.eventually("the handshake fails", func() bool {
		return strings.HasPrefix(r.awaitFor("cache", 1).Reason, fmt.Sprintf("does not answer as redis on port %d: ", cache.Port))
	})
}

func TestAContainerAdmitsOnlyItsAgent(t *testing.T) {
	for _, host := range []string{shared, apart} {
		t.Run(host, func(t *testing.T) {
			r := newRig(t, server(t, "db", host))
			address := r.options.Containers["db"].Address
			raw, err := net.Dial(address.Network(), string(address))
			r.must(err)
			other := newKey(t)
			_, err = raw.Write(other.PublicKey().(ssh.CryptoPublicKey).CryptoPublicKey().(ed25519.PublicKey))
			r.must(err)
			_, err = link.Connect(t.Context(), raw, other, nil)
			r.contains(fmt.Sprint(err), "unable to authenticate")
			r.launch(false, "db")
			r.equal(r.await("db"), "running, ready")
		})
	}
}

func TestAServiceWaitsForItsContainer(t *testing.T) {
	db := server(t, "db", shared)
	r := newRig(t, db)
	r.launch(false, "db")
	r.equal(r.await("db"), "running, ready")
	pid := r.ask(db.Port)
	r.containers["db"].Kill()
	r.sh("kill -KILL " + pid + " || true") // as the end of a real container would
	r.reaches("db", "running, waits for its container")
	r.contains(r.log("db", 10), "[hangar] lost its container")
	r.startContainer("db")
	r.equal(r.await("db"), "running, ready")

	r.configure(link.Config{Units: []link.Unit{db, server(t, "new", shared)}})
	r.launch(false, "new")
	r.equal(r.await("new"), "failed, could not start: this sandbox was made without a container for it")
}

func TestRecheckReportsWhatIsNoLongerReady(t *testing.T) {
	db, web := server(t, "db", apart), terminal("web", "sleep 600", 0)
	web.Ready = "echo >>checks; test ! -e broken"
	r := newRig(t, db, step("start", "echo ran >>runs"), web, terminal("idle", "sleep 600", 0))
	r.launch(false, "db", "start", "web")
	r.equal(r.svc("wait", "db").Code+r.svc("wait", "web").Code, 0)
	const summary = "db: running, ready\nstart: exited, ready\nweb: running, %s\nidle: pending, has not been started yet"
	r.equal(r.recheck(), fmt.Sprintf(summary, "ready"))
	r.equal(r.sh("wc -l <checks; cat runs"), "2\nran")

	r.write("broken", "")
	r.equal(r.recheck(), fmt.Sprintf(summary, "has a ready check that exited with status 1"))
	r.sh("rm broken")
	r.equal(r.await("web"), "running, ready")
}

func TestConfigureOnANewLinkTakesFullEffect(t *testing.T) {
	config := func(name string) link.Config {
		web := terminal("web", `echo "$HOSTNAME $SHARED $OWN $DERIVED $ONLY_a" >>starts; sleep 600`, 0)
		web.Env, web.Ready = []string{"OWN=" + name}, "grep -q ^$HOSTNAME starts"
		return link.Config{Hostname: name, Env: []string{"SHARED=" + name, "ONLY_" + name + "=1"}, Units: []link.Unit{web}}
	}
	r := newRig(t)
	r.write(".profile", "export DERIVED=from-$SHARED")
	r.configure(config("a"))
	r.launch(false, "web")
	r.equal(r.await("web"), "running, ready")

	r.must(r.conn.Close())
	r.conn = r.connect(1, nil)
	r.configure(config("b"))
	r.equal(r.sh("echo $HOSTNAME $SHARED $DERIVED $ONLY_a ${NO_PROXY##*,}"), "b b from-b b")
	r.equal(r.read("starts"), "a a a from-a 1")
	r.launch(true, "web")
	r.equal(r.await("web"), "running, ready")
	r.equal(r.read("starts"), "a a a from-a 1\nb b b from-b")
}

func TestStatusShowsTheServersReviewOfTheReposFile(t *testing.T) {
	r := newRig(t, terminal("web", "sleep 600", 0))
	mux := link.Mux{}
	link.Review.Handle(mux, func(ctx context.Context, file link.RepoFile) ([]string, error) {
		if string(file.Content) == "no answer" {
			<-ctx.Done()
		}
		return []string{"it asks for " + string(file.Content), "start a new sandbox"}, ctx.Err()
	})
	first := r.conn
	r.conn = r.connect(2, mux)
	plain := r.svc("status")
	r.equal(strings.Count(plain.stdout, "\n"), 2)

	r.sh("mkdir -p .hangar")
	for _, path := range []string{spec.RepoFileAltPath, spec.RepoFilePath} {
		r.write(path, path)
		notes := "note: it asks for " + path + "\nnote: start a new sandbox\n"
		r.equal(r.svc("status").stdout, plain.stdout+notes)
		r.equal(r.svc("status", "--json").stderr, notes)
		r.contains(r.svc("logs", "cache").stderr, notes)
	}

	r.write(spec.RepoFilePath, "no answer")
	r.equal(r.svc("status"), plain)
	r.sh("rm " + spec.RepoFilePath + "; mkfifo " + spec.RepoFilePath)
	r.equal(r.svc("status"), plain)
	r.sh("rm " + spec.RepoFilePath)
	r.must(first.Close())
	r.must(r.conn.Close())
	r.equal(r.svc("status"), plain)
}
