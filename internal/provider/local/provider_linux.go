package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

var validService = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,63}$`)

// Provider implements [provider.Provider], [provider.Cache], [provider.PackMounter] and [provider.Snapshotter].
type Provider struct {
	sandboxes string // a folder
	prefix    string // of the names of this installation's sandboxes
	roots     rootCache
	runsc     string
	checksums checksums
	hide      []string
	host      host
	log       *slog.Logger
}

// New starts nothing, and should come before the server starts any process: see
// claimCgroup. What the machine lacks is for Check and Create to say.
func New(options Options) (*Provider, error) {
	if options.Dir == "" || options.Installation == "" {
		return nil, errors.New("the local provider needs a folder and an installation id")
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	// What this process inherited must not live on in sandboxes. Before Linux
	// 5.11 the call fails, and runsc still keeps it from the sandbox proper.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	const machine host = "/"
	machine.claimCgroup()
	sum := sha256.Sum256([]byte(options.Installation))
	return &Provider{
		sandboxes: filepath.Join(dir, "sandboxes"),
		prefix:    fmt.Sprintf("hangar-%x-", sum[:6]),
		roots:     rootCache(filepath.Join(dir, "roots")),
		runsc:     options.Runsc,
		hide:      append([]string{dir}, options.Hide...),
		host:      machine,
		log:       cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
	}, nil
}

func (p *Provider) instance(id string) (instance, bool) {
	return instance(filepath.Join(p.sandboxes, p.prefix+id)), provider.ValidID(id)
}

// Create returns as soon as runsc is under way or, with services, once every
// container has started. If the sandbox then fails to boot, Connect says why.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) error {
	if spec.Root.HostUsr {
		if findings := p.host.checkUsr(); len(findings) > 0 {
			return blocked(findings)
		}
	}
	roots := []provider.Root{spec.Root} // one for each container
	for _, service := range spec.Services {
		if !validService.MatchString(service.Name) {
			return fault.Invalid.Errorf("%q is not a service's name", service.Name)
		}
		roots = append(roots, provider.Root{Image: service.Image})
	}
	runsc, err := p.findRunsc()
	if err != nil {
		return p.explain(ctx, err)
	}
	in, err := p.newInstance(spec.ID)
	if err != nil {
		return err
	}
	l := p.layOut(spec)
	if l.Runsc, err = p.checksums.of(runsc); err != nil {
		return err
	}
	for i, root := range roots {
		disks, err := p.roots.link(ctx, root, in, l.Containers[i])
		if err != nil {
			return fmt.Errorf("prepare the sandbox's root: %w", err)
		}
		l.Disks = append(l.Disks, disks...)
	}
	return p.start(ctx, in, runsc, l, "")
}

// newInstance makes a sandbox's folder.
func (p *Provider) newInstance(id string) (instance, error) {
	in, ok := p.instance(id)
	if !ok {
		return "", provider.CheckID(id)
	}
	return in, in.make()
}

// start runs a sandbox whose folder has its disks: afresh, or from a checkpoint if one is named.
func (p *Provider) start(ctx context.Context, in instance, runsc string, l layout, checkpoint string) error {
	if err := l.write(in); err != nil {
		return err
	}
	groups, err := p.host.limit(in, l.Resources)
	if err != nil {
		return fmt.Errorf("set the sandbox's limits: %w", err)
	}
	if err := (launch{in, runsc, l, groups, checkpoint}).run(ctx); err != nil {
		// A kernel that lacks a container would wait for it for ever.
		return errors.Join(p.explain(ctx, err), stop(context.WithoutCancel(ctx), in))
	}
	p.log.DebugContext(ctx, "started gVisor", "folder", in, "cgroups", len(groups))
	return nil
}

// List implements [provider.Provider].
func (p *Provider) List(context.Context) ([]provider.Instance, error) {
	entries, err := os.ReadDir(p.sandboxes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var list []provider.Instance
	for _, entry := range entries {
		id, ours := strings.CutPrefix(entry.Name(), p.prefix)
		if in, valid := p.instance(id); ours && valid {
			running, err := in.running()
			if err != nil {
				return nil, err
			}
			list = append(list, provider.Instance{ID: id, Running: running})
		}
	}
	return list, nil
}

// Destroy writes nothing, so it works on a full disk. The sandbox's mounts and
// the file that holds its writes have no name on the host, and end with its processes.
func (p *Provider) Destroy(ctx context.Context, id string) error {
	in, ok := p.instance(id)
	if !ok {
		return nil
	}
	if err := stop(ctx, in); err != nil {
		return fmt.Errorf("stop the sandbox: %w", err)
	}
	if err := removeCgroups(ctx, in); err != nil {
		return fmt.Errorf("remove the sandbox's cgroups: %w", err)
	}
	return os.RemoveAll(string(in))
}
