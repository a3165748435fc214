package standin

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Tests change their variables, and apt needs the first ones.
var startEnv = os.Environ()

// Store is a folder of finished images, which processes may share. It makes an image
// on first use, from the machine's own Debian mirror. That takes root and up to a minute.
type Store string

// File returns the path of the image, as `docker save` would write it.
func (s Store) File(image *Image) (string, error) {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return "", err
	}
	file := filepath.Join(string(s), image.fileName())
	lock := flock.New(file + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	if err := s.make(image, file); err != nil {
		return "", fmt.Errorf("making %s: %w", image.Tag, err)
	}
	return file, nil
}

// Open returns the image.
func (s Store) Open(image *Image) (v1.Image, error) {
	file, err := s.File(image)
	if err != nil {
		return nil, err
	}
	return tarball.ImageFromPath(file, nil)
}

// Registry starts a mirror of Docker Hub on loopback that has these images, in memory.
func (s Store) Registry(images ...*Image) (*httptest.Server, error) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	for _, image := range images {
		if err := s.push(image, server.Listener.Addr().String()); err != nil {
			server.Close()
			return nil, err
		}
	}
	return server, nil
}

func (s Store) push(image *Image, address string) error {
	tag, err := name.NewTag(image.Tag)
	if err != nil {
		return err
	}
	if tag, err = name.NewTag(address + "/" + tag.RepositoryStr() + ":" + tag.TagStr()); err != nil {
		return err
	}
	content, err := s.Open(image)
	if err != nil {
		return err
	}
	return remote.Write(tag, content)
}

// fileName changes with all that goes into the image.
func (i *Image) fileName() string {
	inputs := []any{i.Tag, i.script(), i.packages, i.entrypoint, i.setup, i.config}
	if i.base != nil {
		inputs = append(inputs, i.base.fileName())
	}
	sum := sha256.Sum256(fmt.Appendln(nil, inputs...))
	return fmt.Sprintf("%s-%x.tar", strings.ReplaceAll(path.Base(i.Tag), ":", "-"), sum[:4])
}

// script makes the image's last layer.
func (i *Image) script() string {
	if i.base == nil {
		return script("bootstrap.sh")
	}
	return script("extend.sh")
}

func (s Store) make(image *Image, file string) error {
	// The lock makes the folder ours, so what is in it was left by a run that was killed.
	scratch := file + ".partial"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	cmd := exec.Command("bash", "-eo", "pipefail", "-c", "umask 022\n"+image.script())
	cmd.Dir = scratch
	cmd.Env = slices.Concat(startEnv, []string{"PACKAGES=" + image.packages, "ENTRYPOINT=" + image.entrypoint, "SETUP=" + image.setup})
	base := empty.Image
	if image.base != nil {
		opened, err := s.Open(image.base)
		if err != nil {
			return err
		}
		files := mutate.Extract(opened)
		defer files.Close()
		base, cmd.Stdin = opened, files
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	made, err := assemble(base, filepath.Join(scratch, "layer.tar.gz"), image.config)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(image.Tag)
	if err != nil {
		return err
	}
	written := filepath.Join(scratch, "image.tar")
	if err := tarball.WriteToFile(written, tag, made); err != nil {
		return err
	}
	return os.Rename(written, file)
}

func assemble(base v1.Image, layerFile string, config v1.Config) (v1.Image, error) {
	layer, err := tarball.LayerFromFile(layerFile)
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	file.OS, file.Architecture, file.Config = "linux", runtime.GOARCH, config
	return mutate.ConfigFile(image, file)
}
