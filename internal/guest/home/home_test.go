//go:build linux

package home_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/home"
	"github.com/hangar/hangar/internal/link"
)

type rig struct {
	*testing.T
	*home.Home
}

func newRig(t *testing.T) rig {
	return rig{t, &home.Home{User: account.Account{Home: t.TempDir(), ID: os.Getuid()}}}
}

func (r rig) furnish(files ...link.File) {
	r.Helper()
	if _, err := r.Furnish(r.Context(), files); err != nil {
		r.Fatal(err)
	}
}

// prints ignores white space.
func (r rig) prints(script, want string) {
	r.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = r.User.Home
	if got, err := command.CombinedOutput(); err != nil || strings.Join(strings.Fields(string(got)), "") != want {
		r.Errorf("%s: got %q, %v; want %q", script, got, err, want)
	}
}

func TestALoginThatTheHarnessRenewedIsKeptUntilItIsReplacedOrTakenBack(t *testing.T) {
	r, login := newRig(t), link.File{Path: "a/login", Content: []byte("first"), Mode: 0o600}
	r.furnish(login)
	r.prints("stat -c %a a/login; cat a/login; echo renewed > a/login", "600first")
	r.furnish(login)
	r.prints("cat a/login; rm a/login", "renewed")
	r.furnish(login)
	r.prints("cat a/login", "first")
	login.Content = []byte("second")
	r.furnish(login)
	r.prints("cat a/login", "second")
	r.furnish()
	r.prints("ls -A a", "")
}

func TestMergingKeepsOtherMembers(t *testing.T) {
	r := newRig(t)
	merge := func(path string) link.File { return link.File{Path: path, Content: []byte(`{"b":2}`), Merge: true} }
	r.prints(`echo '{"a":1,"b":1}' > there; echo '[broken' > broken; mkfifo pipe`, "")
	r.furnish(merge("there"), merge("broken"), merge("pipe"), link.File{Path: "given", Content: []byte("\ufeff{\"c\":3}\r\n")}, merge("given"))
	r.prints(`echo '{"s":{"own":1,"ours":[1]}}' > deep`, "")
	r.prints("cat there broken pipe given", `{"a":1,"b":2}{"b":2}{"b":2}{"b":2,"c":3}`)
	r.furnish(link.File{Path: "deep", Content: []byte(`{"s":{"ours":[2]}}`), Merge: true})
	r.prints("cat deep", `{"s":{"ours":[2],"own":1}}`)
}

func TestALinkGivesWayAndOneFailureSpoilsNoOtherFile(t *testing.T) {
	r := newRig(t)
	r.prints("mkdir own; touch own/skill file", "")
	_, err := r.Furnish(t.Context(), []link.File{{Path: "own", Target: "/etc"}, {Path: "new", Target: "own"}, {Path: "file/under"}})
	if err == nil || !strings.Contains(err.Error(), "~/file/under") {
		t.Errorf("got %v", err)
	}
	r.furnish()
	r.prints("ls new/", "skill")
}
