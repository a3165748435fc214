//go:build e2e

package hangartest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/hangar/hangar/internal/download"
	"github.com/hangar/hangar/internal/fleet/pack"
)

// GivePacks puts the real packs of those harnesses in a server's data folder. Their first use on a machine downloads them.
func GivePacks(t testing.TB, dataDir string, harnesses ...string) {
	t.Helper()
	root, err := module()
	check(t, err)
	shared := filepath.Join(root, ".cache", "packs")
	check(t, os.MkdirAll(shared, 0o755))
	packs := pack.New(pack.Options{Dir: shared, Open: download.New(download.Options{Environ: startEnv}).Open})
	for _, name := range harnesses {
		lock := flock.New(filepath.Join(shared, name+".lock"))
		check(t, lock.Lock())
		built, err := packs.Get(context.Background(), name)
		check(t, lock.Close())
		check(t, err)
		files, err := filepath.Glob(filepath.Join(shared, "built", "*."+built.Digest.Hex+".tar"))
		check(t, err)
		for _, file := range files {
			linkOrCopy(t, file, filepath.Join(dataDir, "packs", "built", filepath.Base(file)))
		}
	}
}

func linkOrCopy(t testing.TB, from, to string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(to), 0o700))
	if err := os.Link(from, to); err == nil || os.IsExist(err) {
		return
	}
	in, err := os.Open(from)
	check(t, err)
	defer in.Close()
	out, err := os.Create(to)
	check(t, err)
	_, err = io.Copy(out, in)
	check(t, err)
	check(t, out.Close())
}
