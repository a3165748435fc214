package rootfs_test

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/erofs/go-erofs"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/provider/rootfs"
)

type layer = []hangartest.Entry

var (
	file     = hangartest.File
	folder   = hangartest.Folder
	symlink  = hangartest.Symlink
	hardLink = hangartest.HardLink
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// convert writes the layers, and reads the result with an independent implementation.
func convert(ctx context.Context, t *testing.T, layers ...layer) (fs.FS, error) {
	out, err := os.Create(filepath.Join(t.TempDir(), "root"))
	must(t, err)
	t.Cleanup(func() { must(t, out.Close()) })
	var made []v1.Layer
	for _, entries := range layers {
		made = append(made, hangartest.Layer(t, entries...))
	}
	if err := rootfs.WriteEROFS(ctx, out, made, "/"); err != nil {
		return nil, err
	}
	return erofs.Open(out)
}

// contents maps each regular file to its content, and each link to "-> target".
func contents(t *testing.T, root fs.FS) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			found[name], err = fs.ReadLink(root, name)
			found[name] = "-> " + found[name]
		default:
			var data []byte
			data, err = fs.ReadFile(root, name)
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func TestLayersMerge(t *testing.T) {
	for name, test := range map[string]struct {
		layers []layer
		want   map[string]string
	}{
		"a later file wins": {
			[]layer{{file("a", "1"), file("./b", "")}, {file("/a", "2")}},
			map[string]string{"a": "2", "b": ""},
		},
		"a folder keeps what was in it": {
			[]layer{{file("d/a", "1")}, {folder("d/"), file("d/b", "2")}},
			map[string]string{"d/a": "1", "d/b": "2"},
		},
		"files and folders replace each other": {
			[]layer{{file("d/a", "1"), file("f", "2")}, {file("d", "3"), folder("f"), file("f/a", "4")}},
			map[string]string{"d": "3", "f/a": "4"},
		},
		"a whiteout hides only lower layers": {
			[]layer{{file("a", "1"), file("d/e/f", "2")}, {file("b", "3"), file(".wh.a", ""), file(".wh.b", ""), file(".wh.d", ""), file(".wh.none", "")}},
			map[string]string{"b": "3"},
		},
		"an opaque folder keeps its own layer, in any order": {
			[]layer{{file("d/old", "1"), file("d/e/old", "2"), file("o", "3")}, {file("d/e/new", "4"), file("d/.wh..wh..opq", ""), file("d/new", "5")}},
			map[string]string{"o": "3", "d/e/new": "4", "d/new": "5"},
		},
		"a hard link outlives its first name": {
			[]layer{{file("a", "1"), hardLink("b", "a"), hardLink("c", "./a")}, {file(".wh.a", ""), file("c", "2")}},
			map[string]string{"b": "1", "c": "2"},
		},
		"a path may pass through a link": {
			[]layer{{folder("usr/bin"), symlink("bin", "usr/bin")}, {file("bin/sh", "1")}},
			map[string]string{"bin": "-> usr/bin", "usr/bin/sh": "1"},
		},
		"no path leaves the root": {
			[]layer{{file("../../a", "1"), symlink("up", "../../.."), file("up/b", "2"), symlink("abs", "/x"), file("abs/c", "3"), file(".wh...", "")}},
			map[string]string{"a": "1", "b": "2", "x/c": "3", "up": "-> ../../..", "abs": "-> /x"},
		},
		"devices are dropped": {
			[]layer{{file("disk", "1")}, {{Header: tar.Header{Name: "disk", Typeflag: tar.TypeBlock}}, {Header: tar.Header{Name: "tty", Typeflag: tar.TypeChar}}}},
			map[string]string{},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := convert(t.Context(), t, test.layers...)
			must(t, err)
			if got := contents(t, root); !maps.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestEverySizeOfFileAndFolderSurvives(t *testing.T) {
	var entries layer
	want := map[string]string{}
	for i := range 700 {
		// Some names sort before "." and "..".
		name := fmt.Sprintf("d/%c%d%s", "!-a"[i%3], i, strings.Repeat("é", i%120))
		want[name] = strings.Repeat(string(rune('a'+i%26)), i*32+i%2)
		entries = append(entries, file(name, want[name]))
	}
	root, err := convert(t.Context(), t, entries)
	must(t, err)
	if !maps.Equal(contents(t, root), want) {
		t.Error("the files differ")
	}
}

func TestOwnersModesAndLinksSurvive(t *testing.T) {
	when := time.Unix(1_700_000_000, 0)
	tool := file("tool", "x")
	tool.Mode, tool.Uid, tool.Gid, tool.ModTime = 0o6750, 70000, 42, when
	root, err := convert(t.Context(), t, layer{tool, hardLink("d/alias", "tool")})
	must(t, err)
	stat := func(name string) (fs.FileInfo, *erofs.Stat) {
		info, err := fs.Stat(root, name)
		must(t, err)
		return info, info.Sys().(*erofs.Stat)
	}
	info, first := stat("tool")
	if first.Mode != 0o750|fs.ModeSetuid|fs.ModeSetgid || first.UID != 70000 || first.GID != 42 || !info.ModTime().Equal(when) {
		t.Errorf("tool is %+v", first)
	}
	if _, second := stat("d/alias"); second.Ino != first.Ino || second.Nlink != 2 {
		t.Errorf("the hard link is %+v, and its file %+v", second, first)
	}
	if _, top := stat("."); top.Nlink != 3 {
		t.Errorf("a root with one folder has %d links", top.Nlink)
	}
}

func TestBadLayersAreRefused(t *testing.T) {
	for want, entries := range map[string]layer{
		"too many levels":         {symlink("a", "b"), symlink("b", "a"), file("a/f", "")},
		"not a file in the image": {hardLink("a", "../../etc/passwd")},
		"hard link to \"d\"":      {folder("d"), hardLink("d/loop", "d")},
		"name is longer":          {file(strings.Repeat("n", 256), "")},
		"path is longer":          {file(strings.Repeat("d/", 3000)+"f", "")},
		"root is not a folder":    {symlink("..", "/")},
	} {
		if _, err := convert(t.Context(), t, entries); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConversionStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := convert(ctx, t, layer{file("a", "")}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
