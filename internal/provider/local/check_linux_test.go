package local

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

// hostWith returns a machine that has only these files.
func hostWith(t *testing.T, files map[string]string) host {
	h := host(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(h.path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(h.path(name), []byte(content+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func TestRefusedNamespacesGetTheirOwnRemedy(t *testing.T) {
	for _, test := range []struct {
		setting, value string
		refusal        error
		remedy         string
	}{
		{"user/max_user_namespaces", "0", syscall.ENOSPC, "user.max_user_namespaces=16384"},
		{"user/max_user_namespaces", "10", syscall.ENOSPC, "hangar sb rm"},
		{"kernel/unprivileged_userns_clone", "0", syscall.EPERM, "kernel.unprivileged_userns_clone=1"},
		{"kernel/apparmor_restrict_unprivileged_userns", "0", syscall.EPERM, "In a container"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", syscall.EACCES, `<<'EOF'
abi <abi/4.0>,
profile hangar-server "/my tools/é/hangar-server" flags=(unconfined) {
  userns,
}
profile hangar-runsc "/a\x2a\x22\x0aEOF/runsc" flags=(unconfined) {
  userns,
}
EOF
sudo apparmor_parser --replace /etc/apparmor.d/hangar
`},
	} {
		h := hostWith(t, map[string]string{"proc/sys/" + test.setting: test.value})
		finding := h.explainNamespaces(test.refusal, "/my tools/é/hangar-server", "/a*\"\nEOF/runsc")
		if !finding.Blocker || !strings.Contains(finding.Remedy, test.remedy) {
			t.Errorf("with %s at %s: %+v", test.setting, test.value, finding)
		}
	}
}

func TestAMissingRunscBlocksAndLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "local")
	p, err := New(Options{Dir: dir, Installation: "test", Runsc: filepath.Join(dir, "none")})
	if err != nil {
		t.Fatal(err)
	}
	if first := p.Check(t.Context())[0]; !first.Blocker || !strings.Contains(first.Remedy, "HANGAR_RUNSC") {
		t.Errorf("Check: %+v", first)
	}
	if err := p.Create(t.Context(), provider.Spec{ID: "a"}); fault.KindOf(err) != fault.Blocked {
		t.Errorf("Create: %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a folder was made")
	}
}

func TestAnUnmergedUsrIsNamed(t *testing.T) {
	h := hostWith(t, map[string]string{"usr/bin/sh": "", "usr/lib/libc": "", "lib/libc": ""})
	if err := os.Symlink("usr/bin", h.path("bin")); err != nil {
		t.Fatal(err)
	}
	if findings := h.checkUsr(); len(findings) != 1 || findings[0].Blocker || !strings.Contains(findings[0].Message, "/lib is not a link") {
		t.Errorf("got %+v", findings)
	}
}
