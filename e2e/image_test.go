//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hangar/hangar/internal/hangartest"
)

const debianPath = "/opt/t/bin:/usr/sbin:/usr/bin"

// debianImage is a small Debian with a stub node first on its PATH.
func debianImage(u *user) v1.Image {
	u.t.Helper()
	image, err := tarball.ImageFromPath(hangartest.Debian(u.t), nil)
	u.must(err)
	image, err = mutate.Config(image, v1.Config{Env: []string{"PATH=" + debianPath}})
	u.must(err)
	image, err = mutate.AppendLayers(image, hangartest.Layer(u.t, hangartest.File("opt/t/bin/node", "#!/bin/sh\n")))
	u.must(err)
	return image
}

// privateRegistry serves image as library/debian:13 to one account.
func privateRegistry(u *user, image v1.Image, account authn.Basic) *httptest.Server {
	u.t.Helper()
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != account.Username || password != account.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	u.t.Cleanup(server.Close)
	ref, err := name.ParseReference(server.Listener.Addr().String() + "/library/debian:13")
	u.must(err)
	u.must(remote.Write(ref, image, remote.WithAuth(&account)))
	return server
}

func TestE2EDebianFromAPrivateMirror(t *testing.T) {
	u := newUser(t)
	mirror := privateRegistry(u, debianImage(u), authn.Basic{Username: "ann", Password: "made up"})
	address := mirror.Listener.Addr().String()
	u.env = append(u.env, fmt.Sprintf(`HANGAR_REGISTRY_MIRRORS={"docker.io": %q}`, address))
	spec := u.write("debian.yaml", "name: debian\nbase: debian:13\n")
	app := u.repo("app", `
env:
  LOOK: 'echo $(command -v node) $PATH'
install: |
  eval "$LOOK" > ~/install
  echo 'export PATH=$PATH:$HOME/tools' >> ~/.profile
start: eval "$LOOK" > ~/start
terminals:
  - {name: web, command: 'eval "$LOOK" > ~/terminal; sleep 600', ready: test -s ~/terminal}
verify: eval "$LOOK" > ~/verify
`)

	contains(t, app.try("up", "--env", spec, "--name", "denied").stderr, "denied access", "docker login "+address)
	u.write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"username": "ann", "password": "made up"}}}`, address))
	app.up("--env", spec, "--name", "first")

	t.Run("the root is the image's, with its owners", func(t *testing.T) {
		got := u.during(t).inside("first", `. /etc/os-release; echo $VERSION_CODENAME $(id -un) $(stat -c %U:%G /var/mail) $(cat README); dpkg --audit`)
		equal(t, got, "trixie agent root:mail hello")
	})

	t.Run("every step has the image's PATH, and then what install added", func(t *testing.T) {
		u := u.during(t)
		u.run("sb", "verify", "first")
		before := "/opt/t/bin/node " + debianPath + ":/opt/hangar/bin:/home/agent/.local/bin:/home/agent/go/bin"
		after := strings.Repeat("\n"+before+":/home/agent/tools", 4)
		equal(t, u.inside("first", `cd; cat install start terminal verify; eval "$LOOK"`), before+after)
	})

	t.Run("a second sandbox needs no registry, and has none of the first's writes", func(t *testing.T) {
		u := u.during(t)
		u.inside("first", "touch /var/tmp/mine")
		mirror.Close()
		u.in(app.dir).up("--env", spec, "--name", "second")
		equal(t, u.inside("second", "ls /var/tmp"), "")
	})
}

func TestE2EADataFolderUnderUsrIsHidden(t *testing.T) {
	shown, err := os.MkdirTemp("/usr/local", "hangar-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(shown) })
	u := newUser(t, "HANGAR_DATA_DIR="+shown+"/data")
	u.empty("box")
	u.in(shown).sh("touch tool data/canary; chmod 755 . data")
	defer u.in(shown).sh("chmod 700 data")
	equal(t, u.inside("box", "cd "+shown+"; find . | sort"), ".\n./data\n./tool")
}
