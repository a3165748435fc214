//go:build e2e

package e2e

import (
	"io"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/standin/scripted"
)

func TestE2EEachHarnessOutlivesACrashAndItsInterfaceResumesAfterAReboot(t *testing.T) {
	model := scripted.Start()
	t.Cleanup(model.Close)
	u := newUser(t, model.Setting(), "TERM=xterm-256color").withPacks(fromNPM...)
	u.storeCred("anthropic", scripted.AnthropicKey, "--kind", "api_key")
	u.storeCred("openai", scripted.OpenAIKey, "--kind", "api_key")
	u.run(append(args("pack", "build"), fromNPM...)...)
	u.empty("app")
	for _, name := range fromNPM {
		_, wait := u.underway("RUN<<true>> WAIT<<"+name+">> SAY<<marmalade>>", "--harness", name)
		u.eventually("a model call is under way", model.Waiting)
		u.kill()
		model.Release(name)
		got := wait()
		equal(t, got.Answer+got.Failure, "marmalade")
	}
	u.reboot()

	for _, name := range fromNPM {
		command := u.hangar("sb", "attach", "app", "--harness", name)
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 40, Cols: 120})
		u.must(err)
		defer terminal.Close()
		// A question about trust or a theme would come first, and wait for good.
		u.await(terminal, "marmalade")
		go func() { _, _ = io.Copy(io.Discard, terminal) }()
		u.eventually(name+" takes a prompt", func() bool {
			for _, keys := range []string{"typed-" + name, "\r"} { // together they would be a paste
				_, err := terminal.WriteString(keys)
				u.must(err)
				time.Sleep(500 * time.Millisecond)
			}
			return model.Saw("typed-" + name)
		})
		_, err = terminal.WriteString("\x1c")
		u.must(err)
		u.must(command.Wait())
		u.run("sb", "cancel", "app")
	}
}

func TestE2ERunsOnDocker(t *testing.T) {
	u := newUser(t, "HANGAR_PROVIDER=docker", "DOCKER_HOST="+hangartest.DockerHost(t)).puppetOn("oci:"+hangartest.Debian(t), noGateway)
	_, wait := u.underway(sleeps)
	u.kill()
	equal(t, report[client.AgentRun](u, "sb", "cancel", "app").State, client.RunCancelled)
	equal(t, wait().texts+u.sleepers("app"), "asleep|0")

	for _, cols := range []uint16{100, 90} {
		command, terminal, shown := u.attached(cols)
		contains(t, shown, "turn 2")
		_, err := terminal.WriteString("\x1c")
		u.must(err)
		u.must(command.Wait())
	}
	u.fork("app", "--name", "copy")
	equal(t, u.turn("copy", `say $turn`).texts, "3|")
}
