package service

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/spec"
)

const (
	maxProcesses = 4096
	// maxSettings bounds the bytes of all that is taken from an image's configuration.
	maxSettings = 32 << 10
)

// runtimeFolders are where the usual databases write, whether or not their images declare them.
var runtimeFolders = []string{
	"/var/lib/postgresql", "/var/lib/postgresql/data", "/var/run/postgresql", "/run/postgresql",
	"/var/lib/mysql", "/var/lib/mysql-files", "/var/lib/mysql-keyring", "/var/log/mysql", "/var/run/mysqld", "/run/mysqld",
	"/data",
}

// Resolved is a service that is ready to be created.
type Resolved struct {
	Container provider.Service
	Unit      link.Unit
	// Identity and Digest are as in [image.Image]. They cover the container's
	// files, and nothing of Unit or of its size.
	Identity, Digest string
}

// Resolve pulls the service's image, unless the store has it.
func (s Service) Resolve(ctx context.Context, store *image.Store) (Resolved, error) {
	name, err := parseImage(s.Image)
	if err != nil {
		return Resolved{}, err
	}
	stack, err := store.Base(ctx, s.Image, s.Trusted)
	if err != nil {
		return Resolved{}, err
	}
	config, err := stack.Config()
	if err != nil {
		return Resolved{}, err
	}
	if len(fmt.Sprint(config.Entrypoint, config.Cmd, config.Env, config.WorkingDir, config.StopSignal, config.Volumes, config.ExposedPorts)) > maxSettings {
		return Resolved{}, fault.Invalid.Errorf("the image %s has over %d KiB of settings", s.Image, maxSettings>>10).Hint("Use another image.")
	}
	program := &link.Program{Args: s.args(config), Dir: path.Join("/", config.WorkingDir), StopSignal: config.StopSignal}
	if len(program.Args) == 0 {
		return Resolved{}, fault.Invalid.Errorf("the image %s names no program to run", s.Image).Hint("Give the service a `command`.")
	}
	room := image.Room{Owned: []string{link.ServiceFiles, program.Dir}, OwnedIfPresent: runtimeFolders, Empty: s.Volumes, Links: map[string]string{}}
	room.Owned = append(room.Owned, slices.Sorted(maps.Keys(config.Volumes))...)
	for i, place := range slices.Sorted(maps.Keys(s.Files)) {
		room.Links[place] = path.Join(link.ServiceFiles, strconv.Itoa(i))
		program.Files = append(program.Files, s.Files[place])
	}
	finished, err := store.Finish(ctx, stack.WithRoom(room))
	if err != nil {
		return Resolved{}, err
	}
	unit := link.Unit{Name: s.Name, Kind: link.Service, Env: overlay(finished.Env, s.Env), Ready: s.Ready, Restart: "always", Program: program}
	s.listen(&unit, path.Base(name.repository), config)
	return Resolved{
		Container: provider.Service{
			Name: s.Name, Image: finished.Root.Image,
			Resources: provider.Resources{CPUs: s.CPUs, MemoryBytes: int64(s.MemoryGB * (1 << 30)), Processes: maxProcesses},
		},
		Unit: unit, Identity: finished.Identity, Digest: finished.Digest,
	}, nil
}

// args follows Docker and Kubernetes: a new entry point also drops the image's arguments.
func (s Service) args(config v1.Config) []string {
	switch {
	case len(s.Command) > 0:
		return slices.Concat(s.Command, s.Args)
	case len(s.Args) > 0:
		return slices.Concat(config.Entrypoint, s.Args)
	}
	return slices.Concat(config.Entrypoint, config.Cmd)
}

// overlay returns env with variables in place of any of the same names.
func overlay(env []string, variables spec.Variables) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := variables[name]
		return replaced
	})
	return append(kept, variables.List()...)
}
