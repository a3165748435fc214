package hangartest

import (
	"path/filepath"
	"runtime"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/service"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/spec"
)

// EchoPort is where [EchoImage] listens, unless PORT is set.
const EchoPort = 8080

// EchoImage returns an image of one static program, /echo, with /data as a volume.
// It logs "listening on port N" and the signal that stops it. With EXIT=N it logs
// "exiting with status N" and does so at once. It answers HTTP in plain text, and
// with status 500 for an error:
//
//	/               "echo"
//	/id             "UID:GID"
//	/capabilities   the permitted ones, as a decimal mask: "0" for none
//	/dir            the working folder
//	/args, /env     one on each line
//	/env/NAME       one value
//	/file/PATH      GET reads the file /PATH, and PUT writes it
//	/size/PATH      the MiB of the file system that holds /PATH
//	/fetch?url=URL  what that answers within five seconds
//	/log/TEXT       prints TEXT to the log
//	/exit/N         answers, and then exits with status N
func EchoImage(t testing.TB) v1.Image {
	t.Helper()
	return Image(t, v1.Config{
		Entrypoint: []string{"/echo"}, Env: []string{"PORT=8080"},
		ExposedPorts: map[string]struct{}{"8080/tcp": {}}, Volumes: map[string]struct{}{"/data": {}},
	}, File("echo", string(Program(t, "echo"))), Folder("data"))
}

// Image returns an image for this machine, of one layer.
func Image(t testing.TB, config v1.Config, entries ...Entry) v1.Image {
	t.Helper()
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	check(t, err)
	base, err = mutate.AppendLayers(base, Layer(t, entries...))
	check(t, err)
	return base
}

// EchoService returns [EchoImage] as a service on a port, and the unit that runs it.
// It has no limit on processors or memory, and may write /data and /tmp.
func EchoService(t testing.TB, name string, port uint16) (provider.Service, link.Unit) {
	t.Helper()
	echo := service.Service{Name: name, Service: spec.Service{Image: "echo", Port: port}}
	resolved, err := echo.Resolve(t.Context(), Images(t, map[string]v1.Image{"echo": EchoImage(t)}))
	check(t, err)
	return resolved.Container, resolved.Unit
}

// Images returns an image store for which Docker Hub holds these images.
func Images(t testing.TB, images map[string]v1.Image) *image.Store {
	t.Helper()
	store, err := image.New(image.Options{
		Dir: t.TempDir(), Agent: filepath.Join(Bin(t, "hangar-agent"), "hangar-agent"),
		Mirrors: map[string]string{"docker.io": Registry(t, images)},
	})
	check(t, err)
	return store
}
