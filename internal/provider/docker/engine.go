package docker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"

	"github.com/hangar/hangar/internal/fault"
)

const (
	oldestAPI      = "1.41" // Docker 20.10
	answerPatience = 10 * time.Second
	restart        = "Then run `hangar down`, so that the server starts anew."
)

// engine is one Docker engine.
type engine struct {
	*client.Client
	address string
	info    atomic.Pointer[system.Info] // kept, since the engine runs programs to answer
}

// reach returns the engine once it has answered, or else says in plain words why it has not.
func (p *Provider) reach(ctx context.Context) (*engine, error) {
	e, err := p.chosenEngine()
	if err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	pong, err := e.Ping(brief, client.PingOptions{NegotiateAPIVersion: true})
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case pong.APIVersion != "" && versions.LessThan(pong.APIVersion, oldestAPI):
		return nil, fault.Blocked.Errorf("the Docker engine at %s is too old: its API is %s, and hangar needs %s", e.address, pong.APIVersion, oldestAPI).
			Hint("Upgrade it to Docker 20.10 or later.")
	case errors.Is(err, fs.ErrPermission):
		return nil, fault.Blocked.Errorf("this user may not use the Docker engine at %s", e.address).
			Hint("Join the group docker and log in again, or set DOCKER_HOST to a rootless engine. %s", restart)
	case err != nil:
		e.info.Store(nil) // it may come back with other settings
		return nil, fault.Blocked.Errorf("the Docker engine is not running, or can't be reached: %w", err).
			Hint("Start Docker. To use an engine other than %s, set DOCKER_HOST and run `hangar down`.", e.address)
	case pong.OSType == "windows":
		return nil, fault.Blocked.Errorf("the Docker engine at %s runs Windows containers", e.address).Hint("Switch it to Linux containers.")
	}
	return e, nil
}

func (p *Provider) chosenEngine() (*engine, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		at, err := locate(p.getenv)
		if err != nil {
			return nil, err
		}
		api, err := at.open()
		if err != nil {
			return nil, err
		}
		p.engine = &engine{Client: api, address: at.address}
	}
	return p.engine, nil
}

func (e *engine) askInfo(ctx context.Context) (*system.Info, error) {
	answer, err := e.Info(ctx, client.InfoOptions{})
	if err == nil {
		e.info.Store(&answer.Info)
	}
	return &answer.Info, err
}

// host is an engine with one of its runtimes.
type host struct {
	*system.Info
	runtime string
}

// offering finds a runtime, or the engine's default for "".
func (e *engine) offering(ctx context.Context, runtime string) (host, error) {
	find := func(info *system.Info) (host, bool) {
		h := host{info, cmp.Or(runtime, info.DefaultRuntime)}
		_, known := info.Runtimes[h.runtime]
		return h, known
	}
	if info := e.info.Load(); info != nil {
		if h, known := find(info); known {
			return h, nil
		}
	}
	info, err := e.askInfo(ctx)
	if err != nil {
		return host{}, err
	}
	h, known := find(info)
	if !known {
		return h, fault.Blocked.Errorf("the Docker engine at %s has no runtime %q", e.address, h.runtime).
			Hint("It has: %s. Add that one to its daemon.json, as `runsc install` does for gVisor, or change runtime_class in the environment.",
				strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", "))
	}
	return h, nil
}

// isGVisor goes by the runtime's name and program, which are all that the engine tells.
func (h host) isGVisor() bool {
	runtime := h.Runtimes[h.runtime]
	names := h.runtime + " " + path.Base(runtime.Path) + " " + runtime.Type
	return strings.Contains(names, "runsc") || strings.Contains(names, "gvisor")
}

// limitsDisk leaves out overlay2 on XFS, where it depends on a mount option that the engine does not tell.
func (h host) limitsDisk() bool { return h.Driver == "btrfs" || h.Driver == "zfs" }
