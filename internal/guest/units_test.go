//go:build linux

package guest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/link"
)

func step(name, script string) link.Unit {
	return link.Unit{Name: name, Kind: link.Step, Script: script}
}

func terminal(name, script string, port uint16) link.Unit {
	return link.Unit{Name: name, Kind: link.Terminal, Script: script, Port: port}
}

func serveAt(host string, port uint16) string {
	return fmt.Sprintf(`exec "$APP" serve '%s:%d'`, host, port)
}

// ask returns what the app on a port says, or "".
func (r *rig) ask(port uint16) string {
	_, stream, err := link.Dial.Open(r.Context(), r.conn, link.Port{Port: port})
	if err != nil {
		return ""
	}
	defer stream.Close()
	answer, _ := io.ReadAll(stream)
	return string(answer)
}

func (r *rig) launch(restart bool, names ...string) {
	r.Helper()
	_, err := link.Launch.Do(r.Context(), r.conn, link.Launching{Names: names, Restart: restart})
	r.must(err)
}

func (r *rig) awaitFor(name string, timeout time.Duration) link.UnitStatus {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	status, err := link.Await.Do(ctx, r.conn, link.Awaiting{Name: name, Timeout: timeout})
	if ctx.Err() != nil && timeout == 0 {
		r.Fatalf("%s stays %s. Its log:\n%s", name, summary(r.awaitFor(name, time.Millisecond)), r.log(name, 20))
	}
	r.must(err)
	return status
}

// await sums up the status that Await returns.
func (r *rig) await(name string) string {
	r.Helper()
	return summary(r.awaitFor(name, 0))
}

func summary(status link.UnitStatus) string {
	if status.Ready {
		return string(status.State) + ", ready"
	}
	return string(status.State) + ", " + status.Reason
}

func (r *rig) reaches(name, want string) link.UnitStatus {
	r.Helper()
	var status link.UnitStatus
	r.eventually(name+" is "+want, func() bool {
		status = r.awaitFor(name, time.Millisecond)
		return summary(status) == want
	})
	return status
}

func (r *rig) log(name string, lines int) string {
	r.Helper()
	_, stream, err := link.Log.Open(r.Context(), r.conn, link.Tailing{Name: name, Lines: lines})
	r.must(err)
	text, _ := io.ReadAll(stream)
	return string(text)
}

func TestAStepRunsOnceWhateverTheServerRepeats(t *testing.T) {
	install := step("install", "echo ran >> runs; cat; "+untilGo+"; echo out; echo err >&2")
	r := newRig(t, install)
	r.launch(false, "install")
	r.read("runs")
	r.must(r.conn.Close())
	r.conn = r.connect(2, nil)
	for range 2 {
		r.configure(link.Config{Units: []link.Unit{install}})
		r.launch(false, "install")
		r.write("go", "")
		r.equal(r.await("install"), "exited, ready")
	}
	r.equal(r.read("runs"), "ran")
	r.equal(r.log("install", 10), "out\nerr\n")
}

func TestUnitsWaitForEarlierSteps(t *testing.T) {
	r := newRig(t, step("install", "test -e mended"), step("start", "touch started"), terminal("web", "test -e started; sleep 600", 0))
	r.launch(false, "web", "start", "install")
	r.equal(r.await("install"), "failed, exited with status 1")
	r.equal(r.await("web"), "pending, waits for install, which exited with status 1")
	r.write("mended", "")
	r.launch(true, "install")
	r.equal(r.await("web"), "running, ready")
	r.equal(r.awaitFor("web", 0).Restarts, 0)
}

func TestWhatAStepLeavesLivesUntilItIsRunAgain(t *testing.T) {
	r := newRig(t, step("start", "test -e pid && exit; ("+untilGo+"; echo late; sleep 600) & echo $! > pid"))
	r.launch(false, "start")
	r.equal(r.await("start"), "exited, ready")
	r.write("go", "")
	r.eventually("late output is logged", func() bool { return r.log("start", 1) == "late\n" })
	r.launch(true, "start")
	r.equal(r.alive(r.read("pid")), false)
}

func TestAStepFailsInPlainWords(t *testing.T) {
	hangs, lost := step("hangs", "sleep 600"), step("lost", "true")
	hangs.Timeout, lost.Dir = 50*time.Millisecond, "/no/such"
	r := newRig(t, hangs, lost)
	r.launch(false, "hangs")
	r.equal(r.await("hangs"), "failed, did not finish in 50ms, and was killed")
	r.launch(false, "lost")
	r.equal(r.await("lost"), "failed, could not start: cannot enter /no/such: no such file or directory")
}

func TestRestartEndsTheWholeTree(t *testing.T) {
	for name, script := range map[string]string{
		"child":         `sh -c '%s & wait'`,
		"setsid":        `setsid %s`,
		"daemon":        `(env -i setsid %s &); sleep 600`,
		"changed limit": `(ulimit -m 1000000; trap '' TERM; %s; :) & wait`,
		"stubborn":      `trap '' TERM; %s & while :; do sleep 1; done`,
	} {
		t.Run(name, func(t *testing.T) {
			port := freePort(t)
			r := newRig(t, terminal("web", fmt.Sprintf(script, fmt.Sprintf(`"$APP" serve 127.0.0.1:%d`, port)), port))
			r.launch(false, "web")
			for i := range 5 {
				status := r.awaitFor("web", 0)
				r.equal(summary(status), "running, ready")
				r.equal(status.Restarts, i)
				pid := r.ask(port)
				r.launch(true, "web")
				r.equal(r.alive(pid), false)
			}
			r.equal(r.await("web"), "running, ready")
			r.equal(r.svc("stop", "web").stdout, "web: stopped\n")
			r.equal(r.ask(port), "")
		})
	}
}

func TestAnotherProcessOnThePortIsNotReadiness(t *testing.T) {
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	port := uint16(squatter.Addr().(*net.TCPAddr).Port)
	r := newRig(t, terminal("web", untilGo+"; "+serveAt("[::1]", port), port))
	r.launch(false, "web")
	r.reaches("web", fmt.Sprintf("running, found port %d already in use by another process", port))
	r.must(squatter.Close())
	r.reaches("web", fmt.Sprintf("running, is not listening on port %d", port))
	r.write("go", "")
	r.equal(r.await("web"), "running, ready")
}

func TestAPortThatIsOnlyTriedIsNotReadiness(t *testing.T) {
	port := freePort(t)
	r := newRig(t, terminal("web", untilGo+"; "+serveAt("127.0.0.1", port), port))
	r.launch(false, "web")
	silent := fmt.Sprintf("running, is not listening on port %d", port)
	r.reaches("web", silent)

	trial, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	r.must(err)
	knock, err := trial.Accept()
	r.must(err)
	r.must(trial.Close())
	r.must(knock.Close())
	r.equal(summary(r.awaitFor("web", time.Second)), silent)
	r.write("go", "")
	r.equal(r.await("web"), "running, ready")
}

func TestReadyScript(t *testing.T) {
	web := terminal("web", "sleep 600", 0)
	web.Ready, web.Env = `test -e "$FILE" || { echo not yet; exit 3; }`, []string{"FILE=go"}
	r := newRig(t, web)
	r.launch(false, "web")
	r.reaches("web", `running, has a ready check that exited with status 3: "not yet"`)
	r.write("go", "")
	r.equal(r.await("web"), "running, ready")
}

func TestRestartPolicies(t *testing.T) {
	for _, c := range []struct {
		policy, script, want string
		restarts             int
	}{
		{"", "exit 0", "failed, exited with status 0, the last of 10 quick exits in a row", 9},
		{"on-failure", "test -e again && exit; touch again; exit 1", "exited, exited with status 0", 1},
		{"never", "exit 5", "failed, exited with status 5", 0},
	} {
		t.Run(c.policy, func(t *testing.T) {
			unit := terminal("job", c.script, 0)
			unit.Restart = c.policy
			r := newRig(t, unit)
			r.launch(false, "job")
			r.equal(r.reaches("job", c.want).Restarts, c.restarts)
		})
	}
}

func TestAwaitGivesUpOnATerminalThatKeepsExiting(t *testing.T) {
	r := newRig(t, terminal("web", untilGo+"; rm go; exit 1", freePort(t)))
	r.launch(false, "web")
	answer := make(chan link.UnitStatus)
	go func() {
		status, _ := link.Await.Do(t.Context(), r.conn, link.Awaiting{Name: "web"})
		answer <- status
	}()
	// Ever slower, so that the wait has begun long before ten exits would end it.
	for exits := 0; ; exits++ {
		select {
		case status := <-answer:
			if exits < 3 || status.Name != "web" || status.Ready || status.State == link.Failed {
				t.Errorf("after %d exits: %+v", exits, status)
			}
			return
		case <-time.After(50 * time.Millisecond << exits):
			r.write("go", "")
		}
	}
}

func TestAFloodOfOutputBlocksNothingAndFillsNothing(t *testing.T) {
	r := newRig(t, terminal("loud", untilGo+"; head -c 5000000 /dev/zero; seq 5000000; printf waiting; sleep 600", 0))
	r.launch(false, "loud")
	_, _, err := link.Log.Open(t.Context(), r.conn, link.Tailing{Name: "loud", Follow: true}) // never read
	r.must(err)
	r.write("go", "")
	r.eventually("the unfinished line shows", func() bool { return r.svc("logs", "loud", "-n", "2").stdout == "5000000\nwaiting" })
	files, err := os.ReadDir(r.home + "/.hangar/svc/logs")
	r.must(err)
	r.equal(len(files), 2)
	for _, file := range files {
		if info, _ := file.Info(); info.Size() > 10_000_000 {
			t.Errorf("%s has %d bytes", file.Name(), info.Size())
		}
	}
}

func TestABrokenProfileIsIgnoredAndNamed(t *testing.T) {
	r := newRig(t, step("start", "echo ${SET:-unset}"))
	r.write(".profile", "export SET=yes; exit 3")
	r.equal(r.run(link.Command{Script: "echo ${SET:-unset}"}, nil), result{stdout: "unset\n"})
	r.launch(false, "start")
	r.equal(r.await("start"), "exited, ready")
	r.contains(r.log("start", 5), "~/.profile is ignored until it changes: it ended the shell with status 3")
}

func TestSvcSession(t *testing.T) {
	manual := terminal("manual", "sleep 600", 0)
	manual.Manual = true
	r := newRig(t, manual)
	r.equal(r.svc("add", "echo", "--", "sh", "-c", `echo "$0"; sleep 600`, "it's $HOME").stdout, "echo: running\n")
	r.equal(r.svc("wait"), result{stdout: "echo is ready\n"})
	r.eventually("it logs", func() bool { return r.svc("logs", "echo").stdout == "it's $HOME\n" })
	r.contains(r.svc("add", "echo", "--", "true").stderr, "svc stop echo")

	var units []link.UnitStatus
	r.must(json.Unmarshal([]byte(r.svc("status", "--json").stdout), &units))
	r.equal(summary(units[0])+"; "+summary(units[1]), "stopped, starts only when asked to; running, ready")
	r.equal(r.svc("start", "--all").stdout, "manual: running\necho: running\n")
	r.equal(r.awaitFor("echo", 0).PID, units[1].PID)
	r.equal(r.svc("stop", "--all").stdout, "manual: stopped\necho: stopped\n")
	r.contains(r.svc("status").stdout, "no: was stopped")

	port := fmt.Sprint(freePort(t))
	r.equal(r.svc("add", "echo", "--port", port, "--", "echo silent; sleep 600").Code, 0)
	r.reaches("echo", "running, is not listening on port "+port)
	late := r.svc("wait", "echo", "--timeout", "0.05")
	r.equal(late.Code, 1)
	r.contains(late.stderr, "echo is not listening on port "+port)
}

func TestSvcRefusesBadInput(t *testing.T) {
	r := newRig(t, terminal("web", "true", 0))
	for _, c := range []struct {
		args    string
		code    int
		message string
	}{
		{"frobnicate", 2, `no command "frobnicate"`},
		{"logs wbe", 1, `no process is named "wbe"; this sandbox has web`},
		{"stop", 2, "name of a process or --all"},
		{"stop web --all", 2, "name of a process or --all"},
		{"wait --timeout soon", 2, "number of seconds"},
		{"add x", 2, "then the command"},
		{"add x --port 70000 -- true", 2, "from 1 to 65535"},
		{"add ../x -- true", 1, "cannot name a process"},
		{"add web -- true", 1, "declared by the environment"},
		{"add db --compose c.yaml", 3, "heavy tier"},
		{"add x -- " + strings.Repeat("y", 300<<10), 1, "over 256 KiB"},
	} {
		got := r.svc(strings.Fields(c.args)...)
		r.equal(got.Code, c.code)
		r.contains(got.stderr, c.message)
	}
}
