package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/ondemand"
	"github.com/hangar/hangar/internal/datadir"
	"github.com/hangar/hangar/internal/standin"
)

const (
	images = standin.Store(".cache/images")
	// patience bounds each command and each wait.
	patience = 15 * time.Minute
)

// rig is a new installation of hangar beside the Docker engine. Its methods describe steps, which work only within during.
type rig struct {
	ctx    context.Context
	dir    string
	env    []string
	client *client.Client
	// undo comes before the server is taken down, and last after that.
	undo, last []step
}

func newRig(ctx context.Context) *rig {
	r := &rig{ctx: ctx, dir: filepath.Join(os.TempDir(), "hangar-bench-"+rand.Text()[:8])}
	r.env = append(os.Environ(), "HANGAR_DATA_DIR="+r.path("data"), "HANGAR_URL=", "DOCKER_CONFIG="+r.path("docker"))
	return r
}

func (r *rig) path(names ...string) string { return filepath.Join(r.dir, filepath.Join(names...)) }

// during starts the server, with a mirror that has the shop's services, and leaves nothing behind after work.
func (r *rig) during(work step) error {
	if os.Getenv(engineNetwork) == "" {
		return errors.New("this needs a private Docker engine: run `make bench`")
	}
	mirror, err := images.Registry(standin.Postgres17, standin.Redis)
	if err != nil {
		return err
	}
	defer mirror.Close()
	r.env = append(r.env, fmt.Sprintf(`HANGAR_REGISTRY_MIRRORS={"docker.io": %q}`, mirror.Listener.Addr()))
	return errors.Join(all(r.start, work)(), r.stop())
}

func (r *rig) start() error {
	if err := os.Mkdir(r.dir, 0o700); err != nil {
		return err
	}
	return all(r.hangar("sb", "list"), r.connect)()
}

// stop goes on past what is stuck, which would else burden the next suite, and then keeps the folder.
func (r *rig) stop() error {
	r.ctx = context.WithoutCancel(r.ctx)
	var stuck error
	for _, s := range slices.Concat(r.undo, []step{r.hangar("down", "--all", "--force")}, r.last) {
		stuck = errors.Join(stuck, s())
	}
	if stuck != nil {
		return stuck
	}
	return os.RemoveAll(r.dir)
}

func (r *rig) connect() error {
	server, err := ondemand.Find(r.ctx, datadir.Dir(r.path("data")))
	if err == nil {
		r.client = server.Client
	}
	return err
}

// atEnd puts s off until the rig is taken down.
func (r *rig) atEnd(s step) step {
	return func() error {
		r.undo = append(r.undo, s)
		return nil
	}
}

func (r *rig) hangar(args ...string) step { return r.command("bin/hangar", args...) }
func (r *rig) docker(args ...string) step { return r.command("docker", args...) }

// shell runs a script in a folder, which it makes if need be.
func (r *rig) shell(dir, script string, args ...string) step {
	return r.command("bash", append([]string{"-ec", `mkdir -p "$0"; cd "$0"; ` + script, dir}, args...)...)
}

func (r *rig) command(program string, args ...string) step {
	return func() error {
		_, err := r.output(program, args...)
		return err
	}
}

func (r *rig) output(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stderr = r.env, &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout), nil
}

// commit records all that is in a folder, which becomes a repo if it is none.
func (r *rig) commit(dir string) step {
	return r.shell(dir, "git init -q; git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm change")
}

// environment saves a spec of the image, with more lines.
func (r *rig) environment(name string, image *standin.Image, lines ...string) step {
	return func() error {
		file, err := images.File(image)
		if err != nil {
			return err
		}
		if file, err = filepath.Abs(file); err != nil {
			return err
		}
		spec := strings.Join(append(lines, "name: "+name, fmt.Sprintf("image: %q", "oci:"+file)), "\n")
		_, err = r.client.PushEnvironment(r.ctx, client.SpecFile{Name: name, Content: []byte(spec)})
		return err
	}
}

// load gives the engine the image.
func (r *rig) load(image *standin.Image) step {
	return func() error {
		file, err := images.File(image)
		if err != nil || r.docker("image", "inspect", image.Tag)() == nil {
			return err
		}
		return r.docker("load", "--input", file)()
	}
}

// idleContainer starts a container of the image, which lasts as long as the rig.
func (r *rig) idleContainer(name string, image *standin.Image) step {
	return once(r.load(image), r.docker("run", "--detach", "--name", name, image.Tag, "sleep", "infinity"), r.atEnd(r.docker("rm", "--force", name)))
}

// settle waits until the server has taken its snapshots and filled its pools, so that this slows no later figure.
func (r *rig) settle() error {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		lines, err := r.client.Warmth(ctx)
		if i := slices.IndexFunc(lines, func(w client.Warmth) bool { return w.Error != "" }); i >= 0 {
			return fmt.Errorf("working ahead for %s: %s", lines[i].Environment, lines[i].Error)
		}
		if err != nil || !slices.ContainsFunc(lines, func(w client.Warmth) bool { return w.Busy }) {
			return err
		}
	}
}
