package image_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fleet/image"
)

// storeOn returns a store on a machine with these files, each holding its own name.
func storeOn(t *testing.T, path string, files ...string) (*image.Store, string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range files {
		write(t, filepath.Join(root, name), name)
	}
	options := newOptions(t)
	options.Path = path
	store := open(t, options)
	store.SetHost(root)
	return store, root
}

func TestHostShowsOnlyPartOfEtc(t *testing.T) {
	store, root := storeOn(t, "/home/me/bin:/usr/local/go/bin/:/usr/../opt:.:/usr/bin",
		"etc/shadow", "etc/passwd", "etc/ssl/private/key", "etc/ssl/certs/key", "etc/services", "etc/fonts/conf.d/a", "usr/lib/os-release", "usr/bin/bash")
	must(t, os.Chmod(filepath.Join(root, "etc/ssl/certs/key"), 0o600))
	must(t, os.Symlink("../usr/lib/os-release", filepath.Join(root, "etc/os-release")))
	must(t, os.Symlink("usr/bin", filepath.Join(root, "bin")))
	host, err := store.Resolve(t.Context(), image.Host, true)
	must(t, err)
	files := viewOf(t, host)
	for path, want := range map[string]string{
		"/etc/services": "etc/services", "/etc/fonts/conf.d/a": "etc/fonts/conf.d/a", "/etc/os-release": "usr/lib/os-release",
		"/etc/shadow": "(none)", "/etc/ssl/private/key": "(none)", "/etc/ssl/certs/key": "(none)",
	} {
		if got := files.read(path); got != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if passwd := files.read("/etc/passwd"); strings.Contains(passwd, "etc/passwd") || !strings.HasSuffix(passwd, "/home/agent:/bin/bash\n") {
		t.Errorf("passwd holds %q", passwd)
	}
	const path = "PATH=/usr/local/go/bin:/usr/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/bin:/opt/hangar/bin:/home/agent/.local/bin:/home/agent/go/bin"
	if !host.Root.HostUsr || !slices.Contains(host.Env, path) {
		t.Errorf("got %+v", host)
	}

	write(t, filepath.Join(root, "etc/services"), "changed since")
	host, err = store.Resolve(t.Context(), image.Host, true)
	must(t, err)
	if got := viewOf(t, host).read("/etc/services"); got != "changed since" {
		t.Errorf("after a change, /etc/services holds %q", got)
	}
}

func TestToolsOutsideUsrAreFound(t *testing.T) {
	store, root := storeOn(t, "/home/me/.nvm/bin:/usr/local/bin",
		"home/me/.nvm/bin/node", "home/me/.nvm/bin/python", "usr/bin/python", "usr/local/bin/go", "opt/java")
	must(t, os.Symlink("../../../opt/java", filepath.Join(root, "usr/local/bin/java")))
	for tool, want := range map[string]string{"node": "/home/me/.nvm/bin/node", "java": "/opt/java", "python": "", "go": "", "none": "", "": "", "../bin/node": ""} {
		if got := strings.TrimPrefix(store.OutsideUsr(tool), root); got != want {
			t.Errorf("OutsideUsr(%q) = %q, want %q", tool, got, want)
		}
	}
}
