//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/harness"
)

// fromNPM are the harnesses that a test can fetch.
var fromNPM = []string{"claude-code", "codex", "pi"}

// withPacks gives u's server the real packs, and returns u.
func (u *user) withPacks(harnesses ...string) *user {
	u.t.Helper()
	hangartest.GivePacks(u.t, u.data, harnesses...)
	return u
}

// hasHarness holds a sandbox to having the program on its PATH, at the pinned version.
func (u *user) hasHarness(sandbox, name string) {
	u.t.Helper()
	h, err := harness.Named(name)
	u.must(err)
	contains(u.t, u.run("sb", "exec", sandbox, "--", h.About().Program, "--version"), h.About().Pack.Version)
}

// cannotChange holds a sandbox's user to leaving a pack as it is.
func (u *user) cannotChange(sandbox, name string) {
	u.t.Helper()
	equal(u.t, u.inside(sandbox, "cd /opt/hangar/harness; for f in "+name+"/bin/*; do echo >> $f && echo wrote; done; touch "+name+"/new && echo made; mv "+name+" other && echo moved; true"), "")
}

func TestE2EPacksRunOnHostAndOnAnImage(t *testing.T) {
	u := newUser(t).withPacks(fromNPM...)
	for _, pack := range report[[]client.Pack](u, append(args("pack", "build"), fromNPM...)...) {
		equal(t, pack.State, client.PackBuilt)
	}
	u.empty("host")
	spec := u.write("debian.yaml", "name: debian\nbase: oci:"+hangartest.Debian(t))
	u.run("sb", "create", spec, "--wait", "--name", "image")
	for _, sandbox := range []string{"host", "image"} {
		for _, name := range fromNPM {
			u.hasHarness(sandbox, name)
		}
		u.cannotChange(sandbox, "pi")
	}
	equal(t, u.inside("image", "command -v node || true"), "")

	u.run("sb", "create", u.write("one.yaml", "name: one\nbase: host\nharnesses: [pi]"), "--wait", "--name", "one")
	equal(t, u.inside("one", "ls /opt/hangar/harness"), "pi")
	u.run("sb", "fork", "one", "--name", "fork")
	u.run("sb", "pause", "one")
	u.run("gc")
	u.hasHarness("fork", "pi")
	u.hasHarness("one", "pi")
	contains(t, u.run("status"), "harness packs")
}

func TestE2EPacksRunOnDocker(t *testing.T) {
	for _, name := range fromNPM {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "HANGAR_PROVIDER=docker").withPacks(name)
			spec := onDocker(u, hangartest.DockerHost(t), fmt.Sprintf("default_harness: %s", name))
			u.run("sb", "create", spec, "--wait", "--name", "box")
			u.hasHarness("box", name)
			u.cannotChange("box", name)
			equal(t, strings.Fields(u.inside("box", "ls /opt/hangar/harness"))[0], name)
		})
	}
}
