package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
)

func TestUpInstallsStartsForwardsAndVerifies(t *testing.T) {
	u := newUser(t).repo("app", "install: echo install >> ~/order\nstart: echo start >> ~/order"+devServer)
	r := u.try("up")
	equal(t, r.status, 0)
	contains(t, r.stderr, "build: done in", "start: done in", "terminal:web: done in")
	contains(t, r.stdout, "app is ready after", "port 9418", "hangar sb forward app", "hangar sb verify app")
	equal(t, u.inside("app", "cat ~/order"), "install\nstart")

	forward := u.hangar("sb", "forward", "app", "0:9418", "--json")
	output, err := forward.StdoutPipe()
	u.must(err)
	u.must(forward.Start())
	var ports []struct {
		Local int `json:"local_port"`
	}
	u.must(json.NewDecoder(output).Decode(&ports))
	contains(t, u.sh(fmt.Sprintf("git ls-remote git://127.0.0.1:%d/app", ports[0].Local)), u.sh("git rev-parse HEAD"))
	u.fails(2, args("sb", "forward", "app", fmt.Sprint(ports[0].Local, ":9418")), "already in use", "0:9418")
	u.fails(2, args("sb", "forward", "app", "http"), "not a port")
	u.must(forward.Process.Signal(os.Interrupt))
	u.must(forward.Wait())

	before := u.get("app").Processes[0].PID
	contains(t, u.run("sb", "verify", "app"), "refs/heads/main")
	if u.get("app").Processes[0].PID == before {
		t.Error("verify did not restart the terminal")
	}
	u.inside("app", "mv /workspace/app/.git /tmp/gone")
	u.fails(1, args("sb", "verify", "app"), "verify failed with status 128")
	u.inside("app", "mv /tmp/gone /workspace/app/.git")
}

func TestUpSaysWhenNothingWasSetUp(t *testing.T) {
	const notice = "Nothing was installed or started"
	u := newUser(t).repo("app", "")
	contains(t, u.run("up"), notice, ".hangar/environment.yaml", "hangar env setup")
	u.write(".hangar/environment.yaml", "start: touch /tmp/started")
	equal(t, strings.Contains(u.run("up"), notice), false)
}

func TestAFileAsWindowsSavesItAndAFolderAsPeopleNameIt(t *testing.T) {
	file := "\ufeffinstall: |\n  touch ok\n  touch also\nenv: {DEBUG: true, V: 1.10, ZIP: 0123}\nports: ['3000']\nheavy: false\n"
	u := newUser(t).repo("mon café", strings.ReplaceAll(file, "\n", "\r\n"))
	sandbox := u.in(u.home).up("mon café")
	equal(t, sandbox.Name, "mon-cafe")
	equal(t, sandbox.Ports[0].Port, 3000)
	equal(t, u.inside("mon-cafe", `ls; echo $DEBUG $V $ZIP`), "README\nalso\nok\ntrue 1.10 0123")
	equal(t, u.up().Name, "mon-cafe-2")
}

func TestBadInputGetsOneMessageAndMakesNothing(t *testing.T) {
	u := newUser(t).repo("app", "")
	u.empty("taken")
	u.sh("git init -q ../empty")
	for _, c := range []struct {
		args   []string
		status int
		words  []string
	}{
		{args("up", "../missing"), 2, args("missing")},
		{args("up", "../empty"), 2, args("commit")},
		{args("up", "--branch", "nope"), 2, args("nope", "main")},
		{args("up", "--name", "taken"), 2, args("already have", "hangar sb rm taken")},
		{args("up", "--name", "My App"), 2, args("my-app")},
		{args("up", "--env", "hots"), 2, args("hots", "host")},
		{args("up", "--env", "./none.yaml"), 2, args("none.yaml")},
		{args("up", "--provider", "cloud"), 2, args("cloud", "local")},
		{args("up", "--allow", "https://a.test/path"), 2, args("a.test")},
		{args("up", "--copy", ".env"), 2, args(".env")},
		{args("up", "--ttl", "soon"), 2, args("15m")},
		{args("up", "--title", "x"), 2, args("hangar up --help")},
		{args("env", "check"), 2, args("no .hangar/environment.yaml", "hangar env import")},
		{args("env", "check", "none.yaml"), 2, args("none.yaml", "Check the path")},
		{args("sb", "exce"), 2, args(`did you mean "exec"`)},
		{args("sb", "get", "nobody"), 2, args("hangar sb ls")},
		{args("sb", "exec", "nobody", "--", "true"), 125, args("hangar sb ls")},
		{args("sb", "verify", "taken"), 3, args("no verify command")},
		{args("sb", "pull", "taken"), 2, args("no repo")},
	} {
		r := u.fails(c.status, c.args, c.words...)
		equal(t, r.stdout, "")
		equal(t, strings.Count("\n"+r.stderr, "\nhangar: "), 1)
	}

	u.write(".hangar/environment.yaml", "install: touch a\ninstall: touch b\ntermnals: []\nimage: evil\n")
	for _, command := range [][]string{{"up"}, {"env", "check"}} {
		u.fails(2, command, "environment.yaml:2:1", "line 1 and line 2", "Did you mean terminals?", "an admin decides")
	}
	u.sh("rm .hangar/environment.yaml; ln -s ../README .hangar/environment.yaml")
	u.fails(2, args("up"), "link")

	equal(t, len(report[[]client.Sandbox](u, "sb", "ls", "--all")), 1)
	equal(t, len(report[client.Status](u, "status").Unfinished), 0)
}

func TestAFailedStepIsNamedAndCanBeRetried(t *testing.T) {
	u := newUser(t).repo("app", "install: |\n  printf '\\033]0;title\\007looking\\n'\n  cat /tmp/needed\n  echo never\nstart: touch /tmp/started"+devServer)
	r := u.fails(1, args("up"), "Failed at install", "exited with status 1", "| looking", "/tmp/needed", "hangar sb retry app")
	if strings.Contains(r.stderr, "\x1b") || strings.Contains(r.stderr, "never") {
		t.Errorf("unexpected output: %q", r.stderr)
	}
	sandbox := u.get("app")
	equal(t, sandbox.Ready, false)
	equal(t, sandbox.Info.SetupFailures[0].Step, "install")

	u.fails(1, args("sb", "verify", "app"), "install failed", "hangar sb retry app")
	u.fails(1, args("sb", "retry", "app"), "| [hangar] running again")
	u.inside("app", "test ! -e /tmp/started; touch /tmp/needed")
	equal(t, report[client.Sandbox](u, "sb", "retry", "app").Ready, true)
	u.inside("app", "test -e /tmp/started")
}

func TestATerminalThatKeepsExitingFailsSetUp(t *testing.T) {
	u := newUser(t).repo("app", "terminals: [{name: web, command: 'echo no config; exit 7', port: 3000}]")
	u.fails(1, args("up"), "Failed at terminal:web", "status 7", "| no config", "svc logs web")
}

func TestATerminalThatFailsLaterIsNoticedAndRetried(t *testing.T) {
	u := newUser(t).repo("app", "terminals: [{name: web, command: 'until rm /tmp/end; do sleep 0.1; done; exit 4', ready: 'true', restart: never}]")
	u.up()
	u.inside("app", "touch /tmp/end")
	u.eventually("it is not ready", func() bool { return !u.get("app").Ready })
	contains(t, u.run("sb", "get", "app"), "web was ready, and then exited with status 4")
	equal(t, report[client.Sandbox](u, "sb", "retry", "app").Processes[0].Ready, true)
}

func TestAHangingInstallIsEnded(t *testing.T) {
	u := newUser(t, "HANGAR_ENV_BUILD_TIMEOUT_MINUTES=0.02").repo("app", "install: cat; echo waiting; sleep 6000")
	u.fails(1, args("up"), "Failed at install", "did not finish in 1.2s", "| waiting")
	equal(t, u.inside("app", "cat /proc/[0-9]*/comm | grep -c sleep || true"), "0")
}

func TestAToolOutsideUsrIsPointedOut(t *testing.T) {
	u := newUser(t)
	tool := u.write("nvm/bin/mytool", "#!/bin/sh\n")
	u.must(os.Chmod(tool, 0o755))
	u = u.with("PATH=" + filepath.Dir(tool) + ":" + os.Getenv("PATH"))
	u.repo("app", "install: mytool").fails(1, args("up"), "mytool is at "+tool, "only /usr")
}

func TestCtrlCAtAnyStepLeavesASandboxThatCanBeRemoved(t *testing.T) {
	u := newUser(t).repo("app", "install: sleep 6000")
	for _, step := range []string{"upload", "image", "build", "sandbox", "checkout", "start"} {
		if step == "sandbox" {
			u.commit("install: 'true'\nstart: sleep 6000", "")
		}
		up := u.hangar("up")
		progress, err := up.StderrPipe()
		u.must(err)
		u.must(up.Start())
		var said string
		for lines := bufio.NewScanner(progress); lines.Scan(); said += lines.Text() + "\n" {
			if strings.HasPrefix(lines.Text(), step+":") && !strings.Contains(said, step+":") {
				u.must(up.Process.Signal(os.Interrupt))
			}
		}
		_ = up.Wait()
		equal(t, up.ProcessState.ExitCode(), 130)
		contains(t, said, "hangar: interrupted")
		for _, sandbox := range report[[]client.Sandbox](u, "sb", "ls") {
			u.run("sb", "rm", sandbox.ID)
			u.run("sb", "rm", sandbox.ID)
		}
	}
	equal(t, u.sh("git status --porcelain"), "")
	u.awaitHistory(".", "2 succeeded active, 1 failed")
	equal(t, u.builds(".")[1].Error, "build 2 overtook it")
	u.run("down", "--all")
	u.leavesNothing()
}

func TestAnEnvironmentFromAFileOrAFolder(t *testing.T) {
	u := newUser(t)
	spec := u.write("envs/team.yaml", "name: team\nbase: host\nenv: {WHO: team}\nstart: echo $WHO > /tmp/who\n")
	u = u.with("HANGAR_ENV_DIRS="+filepath.Dir(spec)).repo("app", "env: {WHO: repo}")
	equal(t, u.up("--env", "team").Environment, "team")
	equal(t, u.inside("app", "cat /tmp/who"), "repo")
	u.run("sb", "create", spec, "--wait")
	equal(t, u.inside("team", "cat /tmp/who"), "team")
	equal(t, report[client.Diagnosis](u, "doctor", "team").Ready, true)
	equal(t, u.try("doctor", "nothing").status, 3)
}

func TestHelpAndCompletion(t *testing.T) {
	u := newUser(t)
	contains(t, u.run("sb", "exec", "--help"), "Examples:", "124")
	contains(t, u.run("completion", "bash"), "__start_hangar")
	contains(t, u.run("version"), "hangar ")
	if _, err := net.Dial("unix", filepath.Join(u.data, "run", "server.sock")); err == nil {
		t.Error("help started a server")
	}
	u.empty("first")
	contains(t, u.run("__complete", "sb", "shell", ""), "first\trunning")
}
