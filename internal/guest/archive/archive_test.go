//go:build linux

package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// describe lists all that an archive should keep of what is in dir.
func describe(t *testing.T, dir string) string {
	var text strings.Builder
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != dir {
			content, _ := os.ReadFile(path)
			target, _ := os.Readlink(path)
			fmt.Fprintln(&text, path[len(dir):], info.Mode(), info.ModTime(), info.Sys().(*syscall.Stat_t).Nlink, target, string(content))
		}
		return err
	}))
	return text.String()
}

func TestRoundTrip(t *testing.T) {
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "new", "folder")
	t.Chdir(from)
	old := time.Unix(1_000_000_000, 123)
	must(t,
		os.MkdirAll("é dir/empty", 0o750),
		os.WriteFile("é dir/"+strings.Repeat("n", 200), []byte("long"), 0o444),
		os.WriteFile("run", []byte("#!"), 0o700), os.Chmod("run", 0o777), os.Chtimes("run", old, old),
		os.Link("run", "same"), os.Symlink("/no/such", "dangling"), os.Chtimes("é dir", old, old),
	)
	var packed bytes.Buffer
	must(t, Pack(&packed, from, nil))
	for range 2 { // the second time, over what is there
		must(t, Unpack(bytes.NewReader(packed.Bytes()), to))
		if got, want := describe(t, to), describe(t, from); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	if err := Unpack(bytes.NewReader(packed.Bytes()[:700]), t.TempDir()); err == nil {
		t.Error("a cut archive was accepted")
	}
}

func TestPackLeavesOut(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/.git/x", 0o755), os.WriteFile(".git", nil, 0o644), syscall.Mkfifo("pipe", 0o600))
	var packed bytes.Buffer
	must(t, Pack(&packed, ".", []string{".git"}))
	var names []string
	entries := tar.NewReader(&packed)
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		names = append(names, header.Name)
	}
	if fmt.Sprint(names) != "[a/]" {
		t.Errorf("packed %q", names)
	}
	if err := Pack(&packed, "missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("packing a missing folder: %v", err)
	}
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	out := tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: ".."}
	for name, headers := range map[string][]tar.Header{
		"dots":               {{Name: "../x"}},
		"through a link":     {out, {Name: "out/x"}},
		"folder made a link": {{Name: "out/", Typeflag: tar.TypeDir}, out, {Name: "out/x"}},
		"hard link":          {{Name: "x", Typeflag: tar.TypeLink, Linkname: "../kept"}},
	} {
		var packed bytes.Buffer
		w := tar.NewWriter(&packed)
		for _, header := range headers {
			must(t, w.WriteHeader(&header))
		}
		parent := t.TempDir()
		must(t, w.Close(), os.WriteFile(filepath.Join(parent, "kept"), nil, 0o644))
		err := Unpack(&packed, filepath.Join(parent, "in"))
		if entries, _ := os.ReadDir(parent); err == nil || len(entries) != 2 {
			t.Errorf("%s: %v, leaving %v", name, err, entries)
		}
	}
}
