package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/api"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/catalog"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/doctor"
	"github.com/hangar/hangar/internal/fleet/forge"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/policy"
	"github.com/hangar/hangar/internal/fleet/reaper"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/gate/egress"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/local"
	"github.com/hangar/hangar/internal/spec"
)

// holder names this server in leases. The data folder's lock already makes it
// the only one, so a restarted server takes its leases back at once.
const holder = "server"

// assemble wires the parts by hand, from the store upwards.
func (s *Server) assemble(ctx context.Context) error {
	parts := sandbox.Parts{Log: s.log, Store: s.store, People: access.New(s.store, s.log), StepTimeout: s.settings.StepTimeout}
	instances := &instance.Launcher{}
	parts.Instances = instances
	installation, err := s.identify(ctx, &parts)
	if err != nil {
		return err
	}
	if instances.Providers, err = s.providers(installation); err != nil {
		return err
	}
	gate := egress.New(egress.Options{Listeners: func() []netip.AddrPort { return []netip.AddrPort{s.address()} }})
	agent := filepath.Join(s.settings.ProgramDir, "hangar-agent")
	parts.Images, err = image.New(image.Options{
		Dir: s.dir.Join("images"), Agent: agent, Path: os.Getenv("PATH"),
		Mirrors: s.settings.RegistryMirrors, ExtraCABundle: s.settings.ExtraCABundle, Dial: gate.DialPublic,
	})
	if err != nil {
		return err
	}
	parts.Checkouts, err = checkout.New(checkout.Options{
		Dir: s.dir.Join("repos"), ResolvePublic: gate.ResolvePublic, UserCredentials: s.settings.OnDemand,
	})
	if err != nil {
		return err
	}
	parts.Forge = forge.New(forge.Options{
		Images: parts.Images, Instances: instances, Checkouts: parts.Checkouts, Timeout: s.settings.StepTimeout, Concurrency: 2,
	})
	environments := &catalog.Catalog{Store: s.store, People: parts.People, Dirs: s.settings.EnvDirs}
	instances.Gate, parts.Planner = gate, s.planner(instances.Providers)

	vault := s.openVault(ctx, parts.People)
	policies := &policy.Policies{Store: s.store, People: parts.People, Vault: vault, CheckEnvironment: func(_ context.Context, name string) error {
		_, err := parts.Planner.Environments().Lookup(name)
		return err
	}}

	undo := map[ledger.Kind]ledger.Undo{
		sandbox.CheckoutEffect: func(_ context.Context, id string) error { return parts.Checkouts.Forget(id) },
	}
	for name, p := range instances.Providers {
		undo[instance.Effect(name)] = p.Destroy
	}
	parts.Ledger = ledger.New(s.store, installation, undo)
	instances.Ledger = parts.Ledger
	if s.sandboxes, err = sandbox.Open(ctx, parts); err != nil {
		return err
	}
	s.reaper = &reaper.Reaper{Log: s.log, Store: s.store, Sandboxes: s.sandboxes, Holder: holder, SaveEvery: s.settings.SaveInterval}
	s.handler = api.New(api.Parts{
		Log: s.log, People: parts.People, Ledger: parts.Ledger, Sandboxes: s.sandboxes, Checkouts: parts.Checkouts,
		Doctor: &doctor.Doctor{Planner: parts.Planner, Providers: instances.Providers, Agent: agent},
		Vault:  vault, Policies: policies,
		Catalog: environments,
		Server:  s.describe(), CollectGarbage: s.collectGarbage, Shutdown: s.requestStop,
	})
	return nil
}

// identify loads, or at the first start makes, what marks this installation: its
// id, which it returns, its link key and its first admin.
func (s *Server) identify(ctx context.Context, parts *sandbox.Parts) (string, error) {
	secret, err := s.store.Constant(ctx, "link-key", rand.Text())
	if err != nil {
		return "", err
	}
	seed := sha256.Sum256([]byte(secret))
	if parts.Instances.Key, err = ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:])); err != nil {
		return "", err
	}
	if parts.Instances.Lease, err = s.store.TakeLease(ctx, "links", holder, time.Now(), 0); err != nil {
		return "", err
	}
	if err := parts.People.Bootstrap(ctx, s.dir.TokenFile()); err != nil {
		return "", err
	}
	return s.store.Constant(ctx, "id", ident.New())
}

func (s *Server) providers(installation string) (map[string]provider.Provider, error) {
	gvisor, err := local.New(local.Options{
		Dir: s.dir.Join("local"), Installation: installation, Hide: []string{string(s.dir)}, Log: s.log,
		Runsc: cmp.Or(s.settings.Runsc, filepath.Join(s.settings.ProgramDir, "hangar-runsc")),
	})
	all := map[string]provider.Provider{"local": gvisor}
	if all[s.settings.Provider] == nil {
		return nil, fault.Invalid.Errorf("HANGAR_PROVIDER: there is no provider %q", s.settings.Provider).Hint("This version has local.")
	}
	return all, err
}

func (s *Server) planner(providers map[string]provider.Provider) *plan.Planner {
	planner := &plan.Planner{DefaultEnvironment: "bare", DefaultProvider: s.settings.Provider, Providers: map[string]provider.Capabilities{}}
	if s.settings.OnDemand {
		planner.DefaultEnvironment = "host"
	}
	for name, p := range providers {
		planner.Providers[name] = p.Capabilities()
	}
	var folders []spec.Folder
	for _, dir := range s.settings.EnvDirs {
		folders = append(folders, spec.Folder{Path: dir, FS: os.DirFS(dir)})
	}
	// Read at each use, so that an edited spec needs no restart.
	planner.Environments = func() *spec.Catalog {
		catalog, err := spec.LoadCatalog(folders...)
		if err != nil {
			s.log.Error("a folder of HANGAR_ENV_DIRS was left out", "error", err)
		}
		return catalog
	}
	return planner
}

// collectGarbage returns the bytes that it freed.
func (s *Server) collectGarbage(ctx context.Context) (int64, error) {
	total, err := s.sandboxes.Checkouts.Prune(ctx, 0)
	err = errors.Join(err, s.sandboxes.Instances.RemoveStrays(ctx))
	freed, failure := s.sandboxes.Images.Prune(ctx)
	total, err = total+freed, errors.Join(err, failure)
	for _, p := range s.sandboxes.Instances.Providers {
		if cache, ok := p.(provider.Cache); ok {
			freed, failure := cache.Prune(ctx, nil, time.Now())
			total, err = total+freed, errors.Join(err, failure)
		}
	}
	return total, err
}
