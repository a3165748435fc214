// Package settings is the one table of the environment variables that hangar reads, with
// each one's default, form and meaning. docs/reference/settings.md is made from it.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/datadir"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider/e2b"
	"github.com/hangar/hangar/internal/provider/kubernetes"
)

// Settings configure a server. They come from [Load].
type Settings struct {
	// OnDemand marks one person's own server, which the CLI started.
	OnDemand bool

	DataDir         string
	Listen          string
	PublicURL       *url.URL
	TrustedProxies  []netip.Prefix
	PreviewDomain   string
	PreviewSession  time.Duration
	Provider        string
	EnvDirs         []string
	RegistryMirrors map[string]string
	PackMirrors     map[string]string
	Registry        string
	ImagePrefix     string
	CacheLimit      int64 // bytes
	ImageLimit      int64 // bytes
	ExtraCABundle   string
	Runsc           string
	DockerSubnets   []netip.Prefix
	StepTimeout     time.Duration
	SaveInterval    time.Duration
	Builds          bool
	BuildsKeep      int
	BuildsAtOnce    int
	MemberHost      bool
	MemberCPUs      int
	MemberMemoryGB  int
	ServiceImages   []string
	ServiceCPUs     float64
	ServiceMemoryGB float64
	SnapshotLimit   int64 // bytes
	PoolLimit       int
	ModelUpstreams  map[string]string
	ModelPrices     string  // JSON
	ModelMaxCostUSD float64 // for one sandbox; 0 is no cap
	JobsAtOnce      int
	TapeRetention   time.Duration
	PersonTapeLimit int64 // bytes; 0 is no limit
	PersonRepoLimit int64 // likewise, of a member
	LogLevel        slog.Level

	AuditRetention    time.Duration
	ArtifactRetention time.Duration
	SignedMediaLinks  bool
	MediaLinkTerm     time.Duration

	GitHubHosts                []string
	GitHubAppID, GitHubAppHost string
	GitHubAppKey               string // a path

	SetupRetries int
	SetupBudget  client.JobBudget
	SetupTimeout time.Duration // of one validation
	SetupModels  map[string]string
	SetupLabel   string

	JiraURL   *url.URL
	JiraEmail string

	TLSCert, TLSKey          string // paths
	OIDCIssuer, OIDCClientID string
	OIDCDomains              []string
	PersonCaps               client.Caps // of a member who has none of their own

	Kubernetes kubernetes.Settings
	// RegistryPlainHTTP says that Registry has no TLS.
	RegistryPlainHTTP bool

	// ReplicaAddress is where other replicas reach this one. Without it, a server is the only one.
	ReplicaAddress string

	Heavy Heavy

	StopDelay, StopGrace time.Duration

	// These are secrets: keep Settings out of logs.
	DatabaseURL                                       string
	VaultKey, OIDCClientSecret                        string
	GitHubWebhookSecret, JiraWebhookSecret, JiraToken string
	E2B                                               e2b.Settings

	// ProgramDir holds hangar-agent and hangar-runsc.
	ProgramDir string

	// Digests let a CLI tell whether its own variables are the same.
	Digests map[string]string
}

// Heavy holds those of the heavy tier.
type Heavy struct {
	Providers        []string       // in order; with none, the tier is off
	PersonMax        map[string]int // by profile; 0 is no cap
	WarmPools        bool
	DockerPrivileged bool
	// DockerImage gives heavy sandboxes their Docker, which asks RegistryMirrors before Docker Hub.
	DockerImage     string
	RegistryMirrors []string
	// Mirror opens the pull-through, to MirrorUpstream.
	Mirror         bool
	MirrorUpstream *url.URL
	Kubernetes     kubernetes.Heavy
}

// Load reads settings from environ, as [os.Environ] gives it. Its error names every variable that has a bad value.
func Load(environ []string, onDemand bool) (Settings, error) {
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	self, err := os.Executable()
	if err != nil {
		return Settings{}, err
	}
	s := Settings{OnDemand: onDemand, ProgramDir: filepath.Dir(self), Digests: datadir.SettingDigests(environ)}
	bad := s.read(func(row Setting) string { return row.Default.Value })
	// The defaults that depend on something, as the table has them in words.
	s.ExtraCABundle = values["SSL_CERT_FILE"]
	if runtime.GOOS != "linux" {
		s.Provider = "docker"
	}
	if onDemand {
		s.Listen, s.PreviewDomain = "127.0.0.1:0", "localhost"
	}
	if bad = append(bad, s.read(func(row Setting) string { return values[row.Name] })...); len(bad) == 0 {
		bad = s.conflicts()
	}
	if len(bad) > 0 {
		return Settings{}, fault.Invalid.Errorf("%w", errors.Join(bad...)).Hint("Correct or unset it; docs/reference/settings.md has the forms.")
	}
	s.Heavy.Kubernetes.On = slices.Contains(s.Heavy.Providers, "kubernetes")
	dir, err := datadir.Locate(s.DataDir)
	s.DataDir = string(dir)
	return s, err
}

// read sets each setting whose value is not empty.
func (s *Settings) read(valueOf func(Setting) string) (bad []error) {
	for _, group := range s.table() {
		for _, row := range group.Settings {
			if value := valueOf(row); value != "" && row.read != nil {
				if err := row.read(value); err != nil {
					bad = append(bad, fmt.Errorf("%s: %w", row.Name, err))
				}
			}
		}
	}
	return bad
}

// PlainRegistry is the host of HANGAR_REGISTRY, if that has no TLS.
func (s *Settings) PlainRegistry() string {
	if !s.RegistryPlainHTTP {
		return ""
	}
	host, _, _ := strings.Cut(s.Registry, "/")
	return host
}
