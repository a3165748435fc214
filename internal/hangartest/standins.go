//go:build e2e

package hangartest

import (
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/standin"
)

// Debian returns the [StandInFile] of a small Debian 13.
func Debian(t testing.TB) string {
	t.Helper()
	return StandInFile(t, standin.Debian)
}

// StandIn returns an image such as [standin.Postgres17]. Its first use on a machine takes root and up to a minute.
func StandIn(t testing.TB, image *standin.Image) v1.Image {
	t.Helper()
	opened, err := standIns(t).Open(image)
	check(t, err)
	return opened
}

// StandInFile returns the path of a [StandIn], as `docker save` would write it.
func StandInFile(t testing.TB, image *standin.Image) string {
	t.Helper()
	file, err := standIns(t).File(image)
	check(t, err)
	return file
}

// StandInMirror serves the images under their tags until the test ends, and returns the variable that makes a server pull from there.
func StandInMirror(t testing.TB, images ...*standin.Image) string {
	t.Helper()
	server, err := standIns(t).Registry(images...)
	check(t, err)
	t.Cleanup(server.Close)
	return `HANGAR_REGISTRY_MIRRORS={"docker.io": "` + server.Listener.Addr().String() + `"}`
}

func standIns(t testing.TB) standin.Store {
	t.Helper()
	root, err := module()
	check(t, err)
	return standin.Store(filepath.Join(root, ".cache", "images"))
}
