package copytree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// renaming is a source that lies about the names in its folders.
type renaming struct {
	Tree
	name string
}

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

func (r renaming) ReadDir(dir string) ([]fs.FileInfo, error) {
	entries, err := r.Tree.ReadDir(dir)
	return []fs.FileInfo{renamed{entries[0], r.name}}, err
}

func TestNothingIsWrittenOutsideTheDestination(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.MkdirAll("src/deep", 0o755), os.WriteFile("src/deep/file", []byte("new"), 0o644),
		os.MkdirAll("dst/src", 0o755), os.Mkdir("outside", 0o755), os.Symlink("../../outside", "dst/src/deep"),
		Copy(Host(), "dst", Host(), "src"))
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile("dst/src/deep/file"); string(text) != "new" {
		t.Errorf("the copy holds %q", text)
	}
	for _, name := range []string{"..", "../../outside/file"} {
		if Copy(Host(), "dst", renaming{Host(), name}, "src") == nil {
			t.Errorf("the name %q was taken", name)
		}
	}
	if escaped, _ := filepath.Glob("outside/*"); len(escaped) > 0 {
		t.Errorf("wrote %v", escaped)
	}
}
