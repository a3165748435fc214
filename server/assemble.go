package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/api"
	"github.com/hangar/hangar/internal/download"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/catalog"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/doctor"
	"github.com/hangar/hangar/internal/fleet/envimage"
	"github.com/hangar/hangar/internal/fleet/fixture"
	"github.com/hangar/hangar/internal/fleet/forge"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/fleet/intake"
	"github.com/hangar/hangar/internal/fleet/pack"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/policy"
	"github.com/hangar/hangar/internal/fleet/reaper"
	"github.com/hangar/hangar/internal/fleet/recovery"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/fleet/service"
	"github.com/hangar/hangar/internal/fleet/stage"
	"github.com/hangar/hangar/internal/fleet/usher"
	"github.com/hangar/hangar/internal/fleet/warm"
	"github.com/hangar/hangar/internal/gate/editor"
	"github.com/hangar/hangar/internal/gate/egress"
	"github.com/hangar/hangar/internal/hostusr"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/docker"
	"github.com/hangar/hangar/internal/provider/local"
	"github.com/hangar/hangar/internal/provider/native"
	"github.com/hangar/hangar/internal/provider/sbx"
	"github.com/hangar/hangar/internal/weblib"
	"github.com/hangar/hangar/internal/work/run"
)

// assemble wires the parts by hand, from the store upwards.
func (s *Server) assemble(ctx context.Context) error {
	parts := sandbox.Parts{Log: s.log, Store: s.store, People: access.New(s.store, s.log), StepTimeout: s.settings.StepTimeout}
	parts.People.MemberCaps = s.settings.PersonCaps
	parts.Memories = sandbox.Memories(s.dir.Join("paused"))
	parts.Meter, parts.People.Meter = s.meter, s.meter
	instances := &instance.Launcher{Meter: s.meter}
	parts.Instances = instances
	installation, err := s.identify(ctx, &parts)
	if err != nil {
		return err
	}
	if s.site, err = s.locate(ctx); err != nil {
		return err
	}
	gate := egress.New(egress.Options{Listeners: func() []netip.AddrPort { return []netip.AddrPort{s.address()} }})
	agent := filepath.Join(s.settings.ProgramDir, "hangar-agent")
	if err := checkAgent(agent); err != nil {
		return err
	}
	s.images, err = image.New(image.Options{
		Dir: s.dir.Join("images"), Agent: agent, Path: os.Getenv("PATH"), MayGrow: s.imagesMayGrow,
		Mirrors: s.settings.RegistryMirrors, PlainRegistry: s.settings.PlainRegistry(), ExtraCABundle: s.settings.ExtraCABundle, Dial: gate.DialPublic,
	})
	if err != nil {
		return err
	}
	parts.Images = s.images
	if instances.Providers, err = s.providers(installation, parts.Images); err != nil {
		return err
	}
	vault := s.openVault(ctx, parts.People)
	hubs, err := s.hubs(gate, parts.Images)
	if err != nil {
		return err
	}
	parts.Checkouts, err = checkout.New(checkout.Options{
		Dir: s.dir.Join("repos"), ResolvePublic: gate.ResolvePublic, UserCredentials: s.settings.OnDemand, Vault: vault,
		GitHub: hubs, AppGranted: s.appGranted, QuotaOf: s.quotaOf,
	})
	if err != nil {
		return err
	}
	parts.Forge = forge.New(forge.Options{
		Images: parts.Images, Instances: instances, Checkouts: parts.Checkouts, Timeout: s.settings.StepTimeout, Concurrency: s.settings.BuildsAtOnce,
	})
	downloads := download.New(download.Options{Mirrors: s.settings.PackMirrors, Environ: os.Environ(), Roots: parts.Images.Roots})
	parts.Packs = pack.New(pack.Options{Dir: s.dir.Join("packs"), Open: downloads.Open, Providers: instances.Providers, DefaultProvider: s.settings.Provider})
	environments := &catalog.Catalog{Store: s.store, People: parts.People, Dirs: s.settings.EnvDirs}
	gateways := http.NewServeMux()
	instances.Gate, instances.Gateways = gate, gateways
	s.openPullThrough(gateways, parts.Images)

	planner := s.planner(environments, instances.Providers)
	if planner.Heavy, err = s.heavyTier(instances); err != nil {
		return err
	}
	planner.MayUse, environments.Check = vault.MayUse, planner.CheckAuthors
	policies := &policy.Policies{Store: s.store, People: parts.People, Vault: vault, CheckEnvironment: func(ctx context.Context, name string) error {
		_, err := environments.Resolve(ctx, name)
		return err
	}}

	undo := map[ledger.Kind]ledger.Undo{
		intake.CheckoutEffect:     func(_ context.Context, id string) error { return parts.Checkouts.Forget(id) },
		sandbox.WorktreeEffect:    parts.Checkouts.RemoveWorktree,
		sandbox.MemoryEffect:      parts.Memories.Delete,
		sandbox.ReservationEffect: func(context.Context, string) error { return nil }, // the row is all there is
		run.ConversationEffect:    s.conversations().Delete,
	}
	for name, p := range instances.Providers {
		undo[instance.Effect(name)] = p.Destroy
	}
	parts.Ledger = ledger.New(s.store, installation, undo)
	instances.Ledger = parts.Ledger
	parts.Fixtures = &fixture.Fixtures{Log: s.log, Ledger: parts.Ledger, Installation: installation, Adapters: s.adapters, Timeout: s.settings.StepTimeout}
	parts.Ledger.TakeCare(fixture.Effect, parts.Fixtures)
	planner.AdmitResource = parts.Fixtures.Admit
	parts.Intake = &intake.Intake{
		Ledger: parts.Ledger, Planner: planner, Policies: policies, Checkouts: parts.Checkouts, IgnoreRepoFiles: !s.settings.Builds,
	}
	parts.Usher = usher.New()
	s.builds, err = build.Open(ctx, build.Parts{
		Log: s.log, Meter: s.meter, Store: s.store, Ledger: parts.Ledger, People: parts.People, Intake: parts.Intake,
		Checkouts: parts.Checkouts, Forge: parts.Forge, Instances: instances, Usher: parts.Usher, Reveal: vault.Reveal,
		Dir: s.dir.Join("builds"), Enabled: s.settings.Builds, Keep: s.settings.BuildsKeep, Concurrency: s.settings.BuildsAtOnce, Timeout: s.settings.StepTimeout,
	})
	if err != nil {
		return err
	}
	parts.Builds = s.builds
	parts.Stages = &stage.Stages{
		Log: s.log, Store: s.store, Checkouts: parts.Checkouts, Instances: instances,
		Dir: s.dir.Join("snapshots"), Limit: s.settings.SnapshotLimit, StepTimeout: s.settings.StepTimeout,
	}
	if err := parts.Stages.Sweep(ctx); err != nil {
		s.log.Error("unfinished snapshots were not deleted", "error", err)
	}
	s.warmer = warm.New(warm.Parts{Log: s.log, Ledger: parts.Ledger, Builds: s.builds, Stages: parts.Stages, Usher: parts.Usher, Limit: s.settings.PoolLimit})
	parts.Warmer = s.warmer
	err = policies.Watch(ctx, func(p policy.Policy) { parts.Usher.SetBudget(p.Repo, p.Budget) })
	if err != nil {
		return err
	}
	s.sandboxes = sandbox.New(parts)
	doors := api.Parts{
		Log: s.log, People: parts.People, Ledger: parts.Ledger, Sandboxes: s.sandboxes, Checkouts: parts.Checkouts,
		Doctor: &doctor.Doctor{Planner: planner, Providers: instances.Providers, Forge: parts.Forge, Fixtures: parts.Fixtures, Packs: parts.Packs, Agent: agent},
		Vault:  vault, Policies: policies,
		Catalog: environments, Builds: s.builds, Packs: parts.Packs,
		Weblibs: weblib.New(downloads, s.dir.Join(weblib.Folder), filepath.Join(s.settings.ProgramDir, weblib.Folder)),
		Images: &envimage.Images{
			Catalog: environments, Planner: planner, Forge: parts.Forge, Packs: parts.Packs, People: parts.People, Bake: s.builds.Bake,
			Registry: s.settings.Registry, Prefix: s.settings.ImagePrefix,
		},
		Site: s.site, Server: s.describe(), Disk: s.diskKeeper(), Shutdown: s.requestStop, Metrics: s.scrape,
	}
	doors.Editors = &editor.Server{Sandboxes: s.sandboxes, People: parts.People}
	if doors.Editors.HostKey, err = s.sshKey(ctx, "ssh-host-key"); err != nil {
		return err
	}
	if err := s.assembleAgents(ctx, gateways, &doors); err != nil {
		return err
	}
	if err := s.assembleJobs(ctx, &doors); err != nil {
		return err
	}
	doors.Recovery = &recovery.Desk{Ledger: parts.Ledger, People: parts.People, Sandboxes: s.sandboxes, Jobs: s.jobs.Unfinished}
	doors.Backups = s.backups()
	s.assembleTriggers(&doors)
	if err := s.sandboxes.Recover(ctx); err != nil {
		return err
	}
	s.runs.Recover()
	s.jobs.Recover(ctx)
	if err := s.triggers.Recover(ctx); err != nil {
		return err
	}
	s.reaper = &reaper.Reaper{Log: s.log, Store: s.store, Sandboxes: s.sandboxes, Disk: doors.Disk, SaveEvery: s.settings.SaveInterval}
	s.reaper.Expiries = append(s.reaper.Expiries, s.models.Tidy, doors.Artifacts.Tidy, s.jobs.Tidy, s.triggers.Tidy, parts.People.Tidy, s.tidyLogs)
	s.assembleDoors(doors)
	return nil
}

// identify loads, or at the first start makes, what marks this installation: its
// id, which it returns, its link key and its first admin.
func (s *Server) identify(ctx context.Context, parts *sandbox.Parts) (string, error) {
	var err error
	if parts.Instances.Key, err = s.sshKey(ctx, "link-key"); err != nil {
		return "", err
	}
	if parts.Instances.Lease, err = s.store.NextLinkLease(ctx); err != nil {
		return "", err
	}
	if err := parts.People.Bootstrap(ctx, s.dir.TokenFile()); err != nil {
		return "", err
	}
	return s.store.Constant(ctx, "id", ident.New())
}

// key returns the installation's key of this name, which is made when first asked for.
func (s *Server) key(ctx context.Context, name string) (ed25519.PrivateKey, error) {
	secret, err := s.store.Constant(ctx, name, rand.Text())
	if err != nil {
		return nil, err
	}
	seed := sha256.Sum256([]byte(secret))
	return ed25519.NewKeyFromSeed(seed[:]), nil
}

func (s *Server) sshKey(ctx context.Context, name string) (ssh.Signer, error) {
	key, err := s.key(ctx, name)
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(key)
}

func (s *Server) providers(installation string, images *image.Store) (map[string]provider.Provider, error) {
	gvisor, err := local.New(local.Options{
		Dir: s.dir.Join("local"), Installation: installation, Hide: []string{string(s.dir)}, Log: s.log,
		Runsc: cmp.Or(s.settings.Runsc, filepath.Join(s.settings.ProgramDir, "hangar-runsc")),
	})
	all := map[string]provider.Provider{
		"local": gvisor,
		"docker": docker.New(docker.Options{
			Dir: s.dir.Join("docker"), Installation: installation, Getenv: os.Getenv, ServiceSubnets: s.settings.DockerSubnets, Privileged: s.settings.Heavy.DockerPrivileged,
		}),
		"native": native.New(native.Options{
			Dir: s.dir.Join("native"), Installation: installation, Getenv: os.Getenv, Agent: filepath.Join(s.settings.ProgramDir, native.AgentName()),
		}),
		"kubernetes": s.kubernetes(installation, images),
		"e2b":        s.e2bProvider(installation),
		"sbx":        sbx.New(sbx.Options{Dir: s.dir.Join("sbx"), Installation: installation, Program: "sbx", Agent: filepath.Join(s.settings.ProgramDir, "hangar-agent")}),
	}
	if all[s.settings.Provider] == nil {
		return nil, fault.Invalid.Errorf("HANGAR_PROVIDER: there is no provider %q", s.settings.Provider).
			Hint("This version has: %s.", strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	return all, err
}

func (s *Server) planner(environments *catalog.Catalog, providers map[string]provider.Provider) *plan.Planner {
	planner := &plan.Planner{
		Catalog: environments, DefaultEnvironment: "bare", DefaultProvider: s.settings.Provider, Providers: map[string]provider.Capabilities{},
		Members:     plan.MemberLimits{Host: s.settings.MemberHost, CPUs: float64(s.settings.MemberCPUs), MemoryGB: float64(s.settings.MemberMemoryGB)},
		Docker:      s.docker(),
		HostVersion: (&hostusr.Toolchains{Path: os.Getenv("PATH")}).Version,
		Services: service.Rules{
			Images: s.settings.ServiceImages, CPUs: s.settings.ServiceCPUs, MemoryGB: s.settings.ServiceMemoryGB,
			Registry: s.settings.Registry, Prefix: s.settings.ImagePrefix,
		},
	}
	if s.settings.OnDemand && providers[s.settings.Provider].Capabilities().HostUsr {
		planner.DefaultEnvironment = "host"
	}
	for name, p := range providers {
		planner.Providers[name] = p.Capabilities()
	}
	return planner
}
