//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/hangar/hangar/internal/hangartest"
)

func TestE2ESudo(t *testing.T) {
	u := newUser(t, "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	_, apt := machineRegistry(u, `apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p`)
	spec := onDocker(u, hangartest.DockerHost(t), fmt.Sprintf("sudo: true\negress: {allow: [%q]}", apt))
	u = u.repo("app", "start: sudo touch /opt/ready")
	for _, provider := range []string{"local", "docker"} {
		t.Run(provider, func(t *testing.T) {
			u := u.during(t)
			u.up("--env", spec, "--provider", provider, "--name", provider, "--allow", "blob.test:80="+site(t))
			r := u.try("sb", "exec", provider, "--", "bash", "-ec", `echo $(id -un) $(sudo id -un) $(stat -c %U /opt/ready) $(sudo -u nobody id -un) $(sudo sh -c 'echo $HOME $HANGAR_SANDBOX')`)
			equal(t, r, result{stdout: "agent root root nobody /root " + provider + "\n"})
			equal(t, u.inside(provider, "grep CapEff /proc/self/status | cut -f2"), "0000000000000000")
			contains(t, u.inside(provider, "sudo curl -fsS http://blob.test/"), "refs/heads/blob.test")
			u.fails(22, args("sb", "exec", provider, "--", "sudo", "curl", "-fsS", "http://unlisted.test/"), "403")
			for _, beyond := range []string{"mount -t tmpfs none /mnt", "dd if=/proc/1/mem count=0", "readlink /proc/1/fd/0"} {
				equal(t, u.inside(provider, "sudo "+beyond+" >/dev/null && echo "+beyond+" || true"), "")
			}
		})
	}
	equal(t, u.inside("local", "hostname"), "local")
	u.run("sb", "fork", "local", "--name", "fork")
	equal(t, u.inside("fork", "sudo id -un"), "root")
	equal(t, u.inside("fork", "sudo apt-get update -qq >&2; sudo apt-get install -qq hello >&2; hello"), "Hello, world!")
}

func TestE2EWithoutSudoSetuidGainsNothing(t *testing.T) {
	u := newUser(t).repo("app", "start: sudo true")
	spec := onDocker(u, hangartest.DockerHost(t), "tools: {script: install -m 4755 /usr/bin/id /usr/local/bin/id}")
	for _, provider := range []string{"local", "docker"} {
		u.fails(1, args("up", "--env", spec, "--provider", provider, "--name", provider), "`sudo: true`")
		equal(t, u.inside(provider, "test -u /usr/local/bin/id; /usr/local/bin/id -u"), "1000")
	}
}
