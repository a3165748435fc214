package hangartest_test

import (
	"testing"

	"github.com/hangar/hangar/internal/hangartest"
)

func TestSandboxRunsCommandsAsItsUser(t *testing.T) {
	conn := hangartest.Sandbox(t, nil)
	if got, want := hangartest.Run(t, conn, `echo "$(id -un) $HOME $PWD"`), "agent /home/agent /workspace"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
