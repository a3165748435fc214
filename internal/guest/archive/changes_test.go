//go:build linux

package archive

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/link"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func TestSinceHoldsWhatChanged(t *testing.T) {
	for script, want := range map[string]string{
		"cat a/b/f; ls -R":                  "",
		"echo new > a/b/g":                  "a/ a/b/ a/b/g",
		"chmod 600 top":                     "top",
		"chmod 700 a":                       "a/",
		"rm a/b/f; mkdir a/c":               "a/ a/b/ a/b/.wh.f a/c/",
		"rm -r a":                           ".wh.a",
		"rm -r a; mkdir a; touch a/new":     "a/ a/.wh.b a/new",
		"rm -r a; ln -s top a":              "a>top",
		"rm top; mkdir top; touch top/in":   "top/ top/in",
		"rm top; mkfifo top":                ".wh.top",
		"ln top z":                          "top z>top",
		"mv a z":                            ".wh.a z/ z/b/ z/b/f",
		"touch skipped/x a/skipped":         "a/ a/skipped",
		"rm -r skipped":                     "",
		"echo 2 > top; touch -r a/b/f top":  "top",
		"cp -p a/b/f copy; mv copy top":     "top",
		"touch \"$(printf 'a/x\\n\\377')\"": "a/ a/x\n\xff",
	} {
		root := t.TempDir()
		sh(t, root, "mkdir -p a/b skipped; echo 1 > top; cp -p top a/b/f")
		mark := filepath.Join(root, "mark")
		must(t, Mark(mark, root, []string{"/skipped"}))
		sh(t, root, script)
		var layer bytes.Buffer
		must(t, Since(&layer, mark, root))
		var names []string
		entries := tar.NewReader(&layer)
		for header, err := entries.Next(); err == nil; header, err = entries.Next() {
			names = append(names, strings.TrimSuffix(header.Name+">"+header.Linkname, ">"))
			if !strings.Contains(header.Name, whiteout) && header.Uid != os.Getuid() {
				t.Errorf("%s: %s belongs to %d", script, header.Name, header.Uid)
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestSinceRefusesWhatItWouldGetWrong(t *testing.T) {
	root, mark := t.TempDir(), filepath.Join(t.TempDir(), "mark")
	must(t, Mark(mark, root, nil))
	sh(t, root, "touch .wh.top")
	if err := Since(new(bytes.Buffer), mark, root); !strings.Contains(fmt.Sprint(err), ".wh.top") {
		t.Errorf("a name like a whiteout's: %v", err)
	}
	must(t, os.Truncate(mark, 3))
	if err := Since(new(bytes.Buffer), mark, root); !strings.Contains(fmt.Sprint(err), "not a whole mark") {
		t.Errorf("a cut mark: %v", err)
	}
}

func TestUnpackRemoves(t *testing.T) {
	parent := t.TempDir()
	sh(t, parent, `mkdir -p outside in/a/b/c in/kept/d in/empty in/again; cd in
		touch ../outside/f a/b/c/f kept/f kept/d/f again/f; ln -s ../outside link; ln -s ../outside gone`)
	unpack := func(headers ...tar.Header) error {
		var packed bytes.Buffer
		w := tar.NewWriter(&packed)
		for _, header := range headers {
			must(t, w.WriteHeader(&header))
		}
		must(t, w.Close())
		return Unpack(&packed, filepath.Join(parent, "in"))
	}
	remove := func(name string) tar.Header { return tar.Header{Typeflag: link.RemoveEntry, Name: name} }
	must(t, unpack(
		remove("a/b"), remove("kept/d/f"), remove("empty/missing"), remove("kept/f/under"), remove("link/f"), remove("gone/"),
		tar.Header{Name: "again/early"}, remove("again"), tar.Header{Name: "again/late"},
	))
	for _, name := range []string{"../outside", ".", "/"} {
		if unpack(remove(name)) == nil {
			t.Errorf("removing %s was accepted", name)
		}
	}
	want := ". ./in ./in/again ./in/again/late ./in/empty ./in/kept ./in/kept/f ./in/link ./outside ./outside/f"
	if got := sh(t, parent, "find . | LC_ALL=C sort"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
