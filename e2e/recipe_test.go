//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/git/gittest"
	"github.com/hangar/hangar/internal/hangartest"
)

// standInMise answers as mise does, with tools that only say what they are. Its
// uv, like the real one, has no bin folder, and installs where UV_TOOL_BIN_DIR says.
const standInMise = `#!/bin/bash -e
verb=$1; shift
for request; do
  tool=${request%@*} bin=$MISE_DATA_DIR/installs/${request/@//}/bin
  [[ $tool != uv ]] || bin=${bin%/bin}/uv-linux
  [[ $verb == install ]] || { echo $bin; continue; }
  mkdir -p $bin
  printf '#!/bin/sh\necho %s\n' $request >$bin/$tool
  [[ $tool != uv ]] || cat >>$bin/uv <<'UV'
[ "$1 $2" = "tool install" ] || exit 0
mkdir -p $UV_TOOL_BIN_DIR; cd $UV_TOOL_BIN_DIR
printf '#!/bin/sh\necho "%s"\n' "$4" >${4%%[<>=]*}; chmod +x *
UV
  chmod +x $bin/$tool
done
`

// serveImages starts a registry that has Debian, with the stand-in for mise, under the name. It returns its address.
func serveImages(u *user, image string) string {
	u.t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	u.t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	debian, err := tarball.ImageFromPath(hangartest.Debian(u.t), nil)
	u.must(err)
	debian, err = mutate.AppendLayers(debian, hangartest.Layer(u.t, hangartest.File("usr/local/bin/mise", standInMise)))
	u.must(err)
	ref, err := name.ParseReference(address + "/library/" + image)
	u.must(err)
	u.must(remote.Write(ref, debian))
	u.env = append(u.env, fmt.Sprintf(`HANGAR_REGISTRY_MIRRORS={"docker.io": %q}`, address))
	return address
}

func pull(u *user, from string) v1.Image {
	u.t.Helper()
	ref, err := name.ParseReference(from)
	u.must(err)
	image, err := remote.Image(ref)
	u.must(err)
	return image
}

// dockerLoad gives the engine, which has no network, an image from a registry.
func dockerLoad(u *user, from, as string) {
	u.t.Helper()
	tag, err := name.NewTag(as)
	u.must(err)
	u.must(tarball.WriteToFile(filepath.Join(u.dir, "image.tar"), tag, pull(u, from)))
	u.sh("docker load -i image.tar; rm image.tar")
}

const awkward = "it's \"quoted\" $HOME ${X} `id` $(id) \\n \\\\ %s é\u202e\t\r\n  # no comment\n\n<<EOF\nends in a backslash \\"

// survey prints all that a recipe decides: tools, variables, and files with their owners, modes and contents.
const survey = `id; pwd; echo "$HOME|$ODD|$JAVA_HOME"; go; java; uv; ruff; made-by-root
	cd /; find home/agent opt/hangar/tools srv etc/app etc/issue.net usr/share/base-files usr/local/bin -path '*/.hangar' -prune -o \
		-type f -printf '%p %U:%G %m %n ' -exec sh -c 'sha256sum <"$0"' {} \; -o -printf '%p %y %U:%G %m %l\n' 2>&1 | sort`

func TestE2EDockerBuildsTheSameImage(t *testing.T) {
	u := newUser(t, "DOCKER_HOST="+hangartest.DockerHost(t), "DOCKER_BUILDKIT=0", "HANGAR_IMAGE_PREFIX=team/")
	address := serveImages(u, "same-base:13")
	u.env = append(u.env, "HANGAR_REGISTRY="+address)
	noise := make([]byte, 1500<<10)
	_, _ = rand.Read(noise)
	u.write("skills/odd/noise.bin", string(noise))
	u.write("skills/odd/SKILL.md", strings.Repeat(`\`, 70_000)+strings.Repeat("é'#", 50_000))
	u.write("skills/odd/a b/it's $empty", "")
	spec, err := json.Marshal(map[string]any{
		"name": "same", "base": "same-base:13", "skills": []string{"skills/odd"},
		"env":   map[string]string{"ODD": `a "b" 'c' $PATH \ # é`},
		"files": map[string]string{"/etc/app/odd file": awkward, "~/.config/app/odd": awkward, "/usr/local/bin/hello": "#!/bin/sh\n"},
		"tools": map[string]any{"mise": map[string]string{"go": "1.23", "java": "21"}, "script": `
			# It's a comment, with a "quote" and a \
			mkdir -p /srv/d; echo "$(id -un) $PWD $HOME $ODD $(go)" >/srv/d/who; chown 33:34 /srv/d; chmod 2750 /srv/d/who
			printf '#!/bin/sh\necho %s\n' 'root was here' >/usr/local/bin/made-by-root; chmod 4755 /usr/local/bin/made-by-root
			ln /usr/local/bin/made-by-root /srv/hard; ln -s ../../../etc/passwd /srv/soft; chmod 644 /srv/d/who
			cp -p /etc/issue.net /tmp/old; tr a-z A-Z </tmp/old >/etc/issue.net; touch -r /tmp/old /etc/issue.net
			rm -r /usr/share/base-files; mkdir /usr/share/base-files; touch /usr/share/base-files/new
			cat >/srv/text <<'END'` + "\n" + strings.ReplaceAll(awkward, "\r", "") + "\nEND"},
		"dependencies": map[string]any{"pip": []string{"ruff>=0.1"}, "script": `echo "$(id -un) $PWD $HOME $(ruff)" >~/who; [[ bash ]]`},
	})
	u.must(err)
	file := u.write("same.json", string(spec))
	u.run("env", "push", file)
	ours := u.fresh("same", survey)
	contains(t, ours, "uid=1000(agent)", `|a "b" 'c' $PATH \ # é|`, "go@1.23\njava@21\nuv@latest\nruff>=0.1\nroot was here", "srv/hard 0:0 4755 2", "srv/d d 33:34")
	equal(t, u.fresh("same", "cat '/etc/app/odd file'"), awkward)
	same := func(t *testing.T, theirs string) {
		if theirs != ours {
			u.write("ours", ours)
			u.write("theirs", theirs)
			t.Error(u.sh("diff ours theirs || true"))
		}
	}
	inDocker := func(u *user, image string) string {
		return u.succeed(u.program("docker", "run", "--rm", "--network", "none", image, "bash", "-ec", survey))
	}

	t.Run("rendered", func(t *testing.T) {
		u := u.during(t)
		dockerLoad(u, address+"/library/same-base:13", "same-base:13")
		dockerfile := u.run("env", "render", file)
		equal(t, u.run("env", "render", "same") == dockerfile, true)
		build := u.program("docker", "build", "--network", "none", "--quiet", "--tag", "same-rendered", "-")
		build.Stdin = strings.NewReader(dockerfile)
		u.succeed(build)
		same(t, inDocker(u, "same-rendered"))
	})

	t.Run("published", func(t *testing.T) {
		u := u.during(t)
		published := report[client.Image](u, "env", "publish", "same")
		contains(t, published.Reference, address+"/team/same@sha256:")
		dockerLoad(u, address+"/team/same:latest", "same-published:1")
		same(t, inDocker(u, "same-published:1"))
		u.define("again", "image: "+published.Reference)
		same(t, u.fresh("again", survey))
		image := pull(u, published.Reference)
		config, err := image.ConfigFile()
		u.must(err)
		layers, err := image.Layers()
		u.must(err)
		left := strings.Join(config.Config.Env, "\n")
		for _, layer := range layers[2 : len(layers)-1] { // between the base's and hangar's
			content, err := layer.Uncompressed()
			u.must(err)
			list := u.program("tar", "-t")
			list.Stdin = content
			left += "\n" + u.succeed(list)
			u.must(content.Close())
		}
		contains(t, left, "srv/hard", "usr/share/base-files/.wh.")
		equal(t, regexp.MustCompile(`(?im)^(tmp/|etc/(host|resolv)|opt/hangar/bin|.*\.hangar|.*proxy.*=|MISE_|DEBIAN_).*`).FindString(left), "")
	})

	t.Run("on the docker provider", func(t *testing.T) {
		u := u.during(t)
		contains(t, u.buildImage("same", "--no-cache", "--provider", "docker"), "tools.script\n")
		same(t, u.fresh("same", survey))
	})

	t.Run("a change to a late script runs only that", func(t *testing.T) {
		u := u.during(t)
		u.define("later", "extends: same\ndependencies: {script: made-by-root}")
		contains(t, u.buildImage("later"), "tools.script: cached", "dependencies.pip: cached", "dependencies.script\n", "root was here")
	})

	t.Run("a repo's tools come on top", func(t *testing.T) {
		app := u.during(t).repo("app", "tools: {mise: {go: '1.26'}}")
		app.up("--env", "same", "--name", "app")
		equal(t, app.inside("app", "go; java"), "go@1.26\njava@21")
	})
}

func TestE2EABakedRepoIsPublished(t *testing.T) {
	u := newUser(t, "DOCKER_HOST="+hangartest.DockerHost(t))
	address := serveImages(u, "debian:13")
	u.env = append(u.env, "HANGAR_REGISTRY="+address)
	repo := gittest.Init(t, t.TempDir(), "app", "commit README hello")
	server := httptest.NewServer(gittest.Handler(t, filepath.Dir(repo)))
	defer server.Close()
	u.define("baked", fmt.Sprintf("base: debian:13\nrepo: {url: %s/app, setup: cp README copy, bake: true}", server.URL))
	contains(t, u.run("env", "render", "baked"), "git clone", "cp README copy")
	published := report[client.Image](u, "env", "publish", "baked")
	dockerLoad(u, published.Reference, "baked:1")
	equal(t, u.sh("docker run --rm --network none baked:1 cat app/copy"), "hello")
}

// machineRegistry returns an address from one of the machine's own tools, and its host.
func machineRegistry(u *user, script string) (address, host string) {
	u.t.Helper()
	address = u.with(os.Environ()...).sh(script)
	parsed, err := url.Parse(address)
	u.must(err)
	return address, parsed.Host
}

func TestE2EBareAndRealPackages(t *testing.T) {
	u := newUser(t, "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	serveImages(u, "ubuntu:24.04")
	_, apt := machineRegistry(u, `apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p`)
	npmAddress, npm := machineRegistry(u, "npm config get registry")
	u.define("mirrored", fmt.Sprintf("extends: bare\negress: {allow: [%q, %q]}", apt, npm))
	u.buildImage("mirrored")
	equal(t, u.fresh("mirrored", `for tool in git gh rg jq make; do $tool --version >/dev/null; done; tmux -V >/dev/null
		dpkg --audit; find /var/lib/apt/lists /var/cache/apt -name '*Packages*' -o -name '*.deb' 2>/dev/null || true; id -un`), "agent")

	// Debian's npm would bring hundreds of packages, so the script fetches npm itself.
	u.define("scripted", fmt.Sprintf(`base: ubuntu:24.04
egress: {allow: [%q, %q]}
env: {NPM_CONFIG_REGISTRY: %q}
tools:
  apt: [nodejs]
  script: |
    mkdir /opt/npm
    curl -fsSL "${NPM_CONFIG_REGISTRY%%/}/npm/-/npm-10.9.2.tgz" | tar -xz --strip-components 1 -C /opt/npm
    ln -s /opt/npm/bin/npm-cli.js /usr/local/bin/npm
dependencies:
  npm: [semver@7]`, apt, npm, npmAddress))
	equal(t, u.fresh("scripted", "command -v semver; semver -i minor 1.2.3; ls -A ~ | grep -v .hangar || true"), "/opt/hangar/tools/user/bin/semver\n1.3.0")

	u.define("unknown", fmt.Sprintf("base: ubuntu:24.04\negress: {allow: [%q]}\ntools: {apt: [no-such-package]}", apt))
	u.fails(1, args("env", "build", "unknown"), "tools.apt failed", "Unable to locate package no-such-package")
}
