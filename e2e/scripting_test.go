package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/hangar/hangar/internal/hangartest"
)

func TestCommandsAsScriptsCallThem(t *testing.T) {
	owner := newUser(t).repo("app", "")
	owner.up()

	t.Run("a flag after the command is the command's", func(t *testing.T) {
		u := owner.during(t)
		equal(t, u.run("sb", "exec", "app", "printf", "[%s]", "-i", "-t", "-h", "--", "--cwd"), "[-i][-t][-h][--][--cwd]")
		equal(t, u.run("sb", "exec", "app", "--cwd", "/tmp", "pwd", "-P"), "/tmp")
		equal(t, u.run("sb", "exec", "--cwd", "/tmp", "app", "--", "pwd"), "/tmp")
		contains(t, u.run("sb", "exec", "app", "--help"), "Examples:")
		u.fails(2, args("sb", "exec", "app", "--nope", "--", "true"), "--nope")
		u.fails(2, args("sb", "exec", "app", "-t"), "usage")
		u.fails(2, args("sb", "exec"), "usage")
	})

	t.Run("nohup protects the command", func(t *testing.T) {
		u := owner.during(t)
		command := u.program("nohup", filepath.Join(u.bin, "hangar"), "sb", "exec", "app", "--",
			"sh", "-c", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done")
		u.started(command)
		u.must(command.Process.Signal(syscall.SIGHUP))
		u.must(command.Process.Signal(syscall.SIGTERM))
		_ = command.Wait()
		equal(t, command.ProcessState.ExitCode(), 9)
	})

	t.Run("a closed pipe leaves the terminal as it was", func(t *testing.T) {
		u := owner.during(t)
		terminal, err := pty.Start(u.program("bash", "-c",
			`before=$(stty -g); "$0" sb exec -t app -- yes | head -1; echo "status $PIPESTATUS"; test "$before" = "$(stty -g)" && echo restored; echo end`,
			filepath.Join(u.bin, "hangar")))
		u.must(err)
		defer terminal.Close()
		contains(t, u.await(terminal, "end"), "status 141", "restored")
	})

	t.Run("what can't be done is not reported as done", func(t *testing.T) {
		u := owner.during(t)
		u.fails(2, args("up", ""), "empty")
		u.fails(2, args("sb", "get", ""), "empty")
		u.fails(2, args("sb", "rm", ".."), `no sandbox ".."`)
		equal(t, u.fails(2, args("completion", "bsh"), "bsh").stdout, "")

		copying := u.hangar("sb", "cp", "/dev/stdin", "app:piped")
		copying.Stdin = strings.NewReader("text")
		contains(t, u.finish(copying).String(), "status 2", "not a file or a folder")

		u.inside("app", `printf 'caf\351\n' > latin1`)
		u.fails(1, args("sb", "diff", "app", "--json"), "UTF-8")
	})

	t.Run("the current folder has been deleted", func(t *testing.T) {
		u := owner.during(t)
		up := u.program("sh", "-c", `mkdir gone && cd gone && rmdir ../gone && "$0" up`, filepath.Join(u.bin, "hangar"))
		contains(t, u.finish(up).String(), "status 2", "Change to one that exists")
	})
}

func TestTheServerHoldsNoneOfItsStartersFiles(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	u.must(err)
	defer reader.Close()
	status := u.hangar("status")
	status.ExtraFiles = []*os.File{writer}
	u.succeed(status)
	u.must(writer.Close())
	u.must(reader.SetDeadline(time.Now().Add(hangartest.Patience)))
	_, err = io.ReadAll(reader)
	u.must(err)
}

func TestWorkSurvivesARebootAfterDown(t *testing.T) {
	u := newUser(t).repo("app", "")
	u.up()
	u.inside("app", "echo precious > notes")
	u.run("down")
	u.reboot()
	equal(t, u.inside("app", "cat notes"), "precious")
}

func TestADataFolderInTheRepoIsNeverUploaded(t *testing.T) {
	u := newUser(t)
	u.sh("git init -q") // a home folder that is a repo of dotfiles
	u.fails(2, args("up"), ".hangar is hangar's data folder", ".gitignore")
	u.write(".gitignore", ".hangar\n")
	u.up("--name", "dotfiles")
	u.inside("dotfiles", "test ! -e .hangar")
}
