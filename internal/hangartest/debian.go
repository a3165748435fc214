//go:build e2e

package hangartest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// DebianTag is the name that `docker load` gives [Debian].
const DebianTag = "hangar-test/debian:13"

// Debian returns the path of a small Debian 13 with apt, git, curl and
// ca-certificates, as `docker save` would write it. The first call on a machine
// makes it from the machine's own mirror, which takes root and a few minutes.
func Debian(t testing.TB) string {
	t.Helper()
	root, err := module()
	check(t, err)
	path := filepath.Join(root, ".cache", "debian-13.tar")
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	lock := flock.New(path + ".lock")
	check(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(path); err != nil {
		check(t, bootstrap(path, t.TempDir()))
	}
	return path
}

func bootstrap(path, scratch string) error {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", `
		mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
		mmdebstrap --quiet --variant=apt --include=ca-certificates,curl,git trixie - $mirror | gzip -1 >system.tar.gz`)
	cmd.Dir, cmd.Env = scratch, startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("mmdebstrap: %w\n%s", err, out)
	}
	system, err := tarball.LayerFromFile(filepath.Join(scratch, "system.tar.gz"))
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, Cmd: []string{"bash"}},
	})
	if err != nil {
		return err
	}
	image, err = mutate.AppendLayers(image, system)
	tag, badTag := name.NewTag(DebianTag)
	if err := errors.Join(err, badTag); err != nil {
		return err
	}
	if err := tarball.WriteToFile(path+".partial", tag, image); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}
