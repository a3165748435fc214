package settings

import (
	"fmt"
	"strings"

	"github.com/hangar/hangar/internal/access/vault"
	"github.com/hangar/hangar/internal/download"
	"github.com/hangar/hangar/internal/fleet/envimage"
	"github.com/hangar/hangar/internal/fleet/service"
	"github.com/hangar/hangar/internal/gate/pullthrough"
	"github.com/hangar/hangar/internal/github"
	"github.com/hangar/hangar/internal/provider/docker"
	"github.com/hangar/hangar/internal/provider/e2b"
	"github.com/hangar/hangar/internal/provider/kubernetes"
	"github.com/hangar/hangar/internal/site"
	"github.com/hangar/hangar/internal/store"
)

// Group is the settings of one part of hangar.
type Group struct {
	Title    string
	Settings []Setting
}

// Setting is one environment variable.
type Setting struct {
	Name    string
	Default Default
	read    func(string) error // nil for one that is not the server's to read
	Meaning string             // Markdown, whose links start from docs/
}

// Default is what holds while a variable is not set: a Value that is read as if it had been
// given, Words where that alone does not say it, or neither.
type Default struct{ Value, Words string }

var none Default

func is(value any) Default      { return Default{Value: fmt.Sprint(value)} }
func words(text string) Default { return Default{Words: text} }

// to reads a value of some form into its field.
func to[T any](field *T, form func(string) (T, error)) func(string) error {
	return func(value string) (err error) {
		*field, err = form(value)
		return err
	}
}

// Table lists every setting.
func Table() []Group { return new(Settings).table() }

// table has the rows that fill s. After changing it, run `make docs`.
func (s *Settings) table() []Group {
	return []Group{
		{"The CLI", []Setting{
			{"HANGAR_URL", words("This machine's own server"), nil,
				"The server to use. It wins over a [login](people.md#the-cli)"},
			{"HANGAR_TOKEN", none, nil,
				"The token to use. It wins over a login, and on your own server over the first admin's"},
			{"HANGAR_DATA_DIR", words("`~/.hangar`"), to(&s.DataDir, verbatim),
				"The [data folder](settings.md#the-data-folder), for the CLI and the server"},
		}},
		{"The server", []Setting{
			{"HANGAR_LISTEN", Default{"127.0.0.1:8787", "on demand, a free port"}, to(&s.Listen, address),
				"Where it listens. Port 0 picks one"},
			{"HANGAR_PUBLIC_URL", words("The address listened at"), to(&s.PublicURL, site.ParseURL),
				"Where people reach it, such as `https://hangar.example.com`. Other host names are refused"},
			{"HANGAR_TLS_CERT", none, to(&s.TLSCert, existing),
				"A PEM file of certificates, with which it [speaks HTTPS](people.md#tls-or-a-proxy)"},
			{"HANGAR_TLS_KEY", none, to(&s.TLSKey, existing),
				"The PEM file of their key"},
			{"HANGAR_TRUSTED_PROXIES", none, to(&s.TrustedProxies, each(proxyRange)),
				"Addresses and ranges whose `X-Forwarded-For` is believed"},
			{"HANGAR_PREVIEW_DOMAIN", words("Off; on demand, `localhost`"), to(&s.PreviewDomain, site.ParseDomain),
				"The domain that [previews](previews.md#for-a-team) are under"},
			{"HANGAR_PREVIEW_SESSION_HOURS", is(12), to(&s.PreviewSession, hours),
				"How long a browser stays signed in to a preview"},
			{"HANGAR_DATABASE_URL", words("SQLite, in the data folder"), to(&s.DatabaseURL, checked(store.CheckURL)),
				"A [PostgreSQL](replicas.md#postgresql) URL"},
			{"HANGAR_REPLICA_ADDRESS", none, to(&s.ReplicaAddress, replicaAddress),
				"Makes it one of several [replicas](replicas.md#replicas), which reach it there"},
			{"HANGAR_VAULT_KEY", words("`vault.key` in the data folder"), to(&s.VaultKey, checked(vault.CheckKeys)),
				"[The key of stored credentials](credentials.md#the-key)"},
			{"HANGAR_LOG_LEVEL", is("info"), func(v string) error { return s.LogLevel.UnmarshalText([]byte(v)) },
				"Or `debug`, `warn` or `error`"},
			{"HANGAR_STOP_DELAY_SECONDS", is(0), to(&s.StopDelay, stopSeconds),
				"How long a server that is [told to stop](operations.md#stopping) serves on while unready"},
			{"HANGAR_STOP_GRACE_SECONDS", is(10), to(&s.StopGrace, stopSeconds),
				"How long requests then get to finish"},
			{"HANGAR_GATEWAY_URL", none, nil,
				"Accepted, and not needed: a sandbox reaches the gateways over its link"},
		}},
		{"People", []Setting{
			{"HANGAR_OIDC_ISSUER", none, to(&s.OIDCIssuer, issuer),
				"A provider for [signing in](people.md#oidc)"},
			{"HANGAR_OIDC_CLIENT_ID", none, to(&s.OIDCClientID, text),
				"hangar's id there"},
			{"HANGAR_OIDC_CLIENT_SECRET", none, to(&s.OIDCClientSecret, text),
				"Its secret"},
			{"HANGAR_OIDC_ALLOWED_DOMAINS", none, to(&s.OIDCDomains, each(emailDomain)),
				"Email domains whose people become members at their first sign-in"},
			{"HANGAR_PERSON_MAX_SANDBOXES", is(50), to(&s.PersonCaps.Sandboxes, orZero(count)),
				"The [cap](people.md#caps) on one member's sandboxes. 0 is none"},
			{"HANGAR_PERSON_MAX_CPUS", is(0), to(&s.PersonCaps.CPUs, amount),
				"The cap on their CPUs together. 0 is none"},
			{"HANGAR_PERSON_MAX_MEMORY_GB", is(0), to(&s.PersonCaps.MemoryGB, amount),
				"The cap on their memory together. 0 is none"},
			{"HANGAR_PERSON_MAX_REPOS_GB", is(50), to(&s.PersonRepoLimit, orZero(gigabytes)),
				"What their uploads, fetched repos and saved work may [take together](people.md#caps). With 0 there is no limit"},
			{"HANGAR_MEMBER_HOST", is(false), to(&s.MemberHost, truth),
				"Lets members use the base `host` with any repo"},
			{"HANGAR_MEMBER_MAX_CPUS", is(8), to(&s.MemberCPUs, count),
				"The most CPUs that an environment which a member wrote may ask for"},
			{"HANGAR_MEMBER_MAX_MEMORY_GB", is(16), to(&s.MemberMemoryGB, count),
				"The most memory that it may ask for"},
			{"HANGAR_AUDIT_RETENTION_DAYS", is(400), to(&s.AuditRetention, days),
				"How long an entry of the [audit log](people.md#the-audit-log) is kept"},
		}},
		{"Sandboxes", []Setting{
			{"HANGAR_PROVIDER", Default{"local", "on macOS, `docker`"}, to(&s.Provider, verbatim),
				"Where sandboxes run: [`local`](local-provider.md), [`docker`](docker-provider.md), [`kubernetes`](kubernetes.md), [`sbx`](sbx.md), [`e2b`](e2b.md) or [`native`](native.md)"},
			{"HANGAR_ENV_DIRS", none, to(&s.EnvDirs, each(existing)),
				"[Folders of environment specs](environments.md)"},
			{"HANGAR_EXTRA_CA_BUNDLE", words("`SSL_CERT_FILE`"), to(&s.ExtraCABundle, existing),
				"More certificates for sandboxes to trust"},
			{"HANGAR_SAVE_INTERVAL_MINUTES", is(2), to(&s.SaveInterval, minutes),
				"How often sandboxes' work is saved"},
			{"HANGAR_SNAPSHOTS_MAX_GB", is(10), to(&s.SnapshotLimit, orZero(gigabytes)),
				"What [snapshots](snapshots.md) may take together, apart from pauses. With 0 none is taken"},
			{"HANGAR_WARM_POOL_MAX", is(8), to(&s.PoolLimit, orZero(count)),
				"Sandboxes in all [warm pools](snapshots.md#warm-pools) together. With 0 there are none"},
			{"HANGAR_RUNSC", words("`hangar-runsc`"), to(&s.Runsc, program),
				"For `local`: another build of gVisor's `runsc`"},
			{"DOCKER_HOST", words("As for the `docker` command"), nil,
				"For `docker`: the engine"},
			{"HANGAR_DOCKER_SERVICE_SUBNETS", is(docker.DefaultRange), to(&s.DockerSubnets, each(docker.ParseRange)),
				"For `docker`: IPv4 ranges for [services' networks](docker-provider.md#services)"},
		}},
		{"Images and builds", []Setting{
			{"HANGAR_REGISTRY", none, to(&s.Registry, checked(envimage.CheckRegistry)),
				"Where [images are published](images.md#publishing), such as `ghcr.io/acme`. [Kubernetes](kubernetes.md#images) needs it, and its nodes must know it by the same name as the server"},
			{"HANGAR_REGISTRY_PLAIN_HTTP", is(false), to(&s.RegistryPlainHTTP, truth),
				"That registry has no TLS. Logins and repos' files then cross the network in the clear"},
			{"HANGAR_IMAGE_PREFIX", is("hangar-"), to(&s.ImagePrefix, checked(envimage.CheckPrefix)),
				"What the names of published images begin with"},
			{"HANGAR_REGISTRY_MIRRORS", is("{}"), to(&s.RegistryMirrors, pairs),
				"What to ask in place of a registry, such as `{\"docker.io\": \"127.0.0.1:5000\"}`"},
			{download.MirrorsSetting, is("{}"), to(&s.PackMirrors, download.ParseMirrors),
				"[Where packs, noVNC and xterm.js are fetched](packs.md#mirrors-and-proxies)"},
			{"HANGAR_CACHE_MAX_GB", is(50), to(&s.CacheLimit, gigabytes),
				"Above this, [caches are tidied](images.md#disk-space)"},
			{"HANGAR_IMAGES_MAX_GB", is(200), to(&s.ImageLimit, gigabytes),
				"While image layers and repo builds take more, [nothing is pulled or built](images.md#disk-space)"},
			{"HANGAR_ENV_BUILDS", is(true), to(&s.Builds, truth),
				"With `false`, repos' files are ignored, nothing is [imported](import.md) and nothing is [built](builds.md)"},
			{"HANGAR_ENV_BUILDS_KEEP", is(5), to(&s.BuildsKeep, count),
				"Builds kept for each repo, environment and provider, besides the active one"},
			{"HANGAR_ENV_BUILDS_CONCURRENCY", is(2), to(&s.BuildsAtOnce, count),
				"Repo builds at once, and as many image builds"},
			{"HANGAR_ENV_BUILD_TIMEOUT_MINUTES", is(30), to(&s.StepTimeout, minutes),
				"The most that a build may take, and `install` or `start` in a sandbox"},
		}},
		{"Services", []Setting{
			{"HANGAR_ENV_SERVICE_IMAGES", is(strings.Join(service.DefaultImages, ",")), to(&s.ServiceImages, patterns),
				"Patterns of [the images that may be services](services.md#allowed-images-and-sizes). The default is Docker's official images"},
			{"HANGAR_ENV_SERVICES_MAX_CPUS", is(2), to(&s.ServiceCPUs, amount),
				"The CPUs that one sandbox's services may add up to"},
			{"HANGAR_ENV_SERVICES_MAX_MEMORY_GB", is(2), to(&s.ServiceMemoryGB, amount),
				"The memory that they may add up to"},
		}},
		{"Agents and jobs", []Setting{
			{"HANGAR_MODEL_GATEWAY_UPSTREAMS", words("The makers' own"), to(&s.ModelUpstreams, upstreams),
				"Base URLs for the [model gateway](model-gateway.md), such as `{\"anthropic\": \"https://llm.example.com\"}`"},
			{"HANGAR_MODEL_MAX_COST_USD", is(100), to(&s.ModelMaxCostUSD, amount),
				"What one sandbox may [spend on models](model-gateway.md#spending). With 0 there is no cap"},
			{"HANGAR_MODEL_PRICES", is("{}"), to(&s.ModelPrices, prices),
				"[Prices](model-gateway.md#prices) that override the built-in ones"},
			{"HANGAR_JOBS_CONCURRENCY", is(4), to(&s.JobsAtOnce, count),
				"How many [jobs](jobs.md) work at once. The others wait in order"},
			{"HANGAR_TAPE_RETENTION_DAYS", is(30), to(&s.TapeRetention, days),
				"How long a [tape](model-gateway.md#tapes) is kept after its last call"},
			{"HANGAR_PERSON_MAX_TAPES_GB", is(20), to(&s.PersonTapeLimit, orZero(gigabytes)),
				"What one person's tapes may take together. With 0 there is no limit"},
			{"HANGAR_ARTIFACT_RETENTION_DAYS", is(30), to(&s.ArtifactRetention, days),
				"How long an [artifact](artifacts.md) outlives its sandbox"},
			{"HANGAR_PR_MEDIA_LINKS", is("off"), to(&s.SignedMediaLinks, isSigned),
				"With `signed`, artifacts get [links that anyone can open](artifacts.md#signed-links). A start without it revokes them all"},
			{"HANGAR_PR_MEDIA_LINK_DAYS", is(7), to(&s.MediaLinkTerm, days),
				"How long such a link works"},
		}},
		{"Agent-led setup", []Setting{
			{"HANGAR_ENV_SETUP_RETRIES", is(5), to(&s.SetupRetries, orZero(count)),
				"Turns of a [setup](setup.md) after a failed validation. It may be 0"},
			{"HANGAR_ENV_SETUP_MAX_COST_USD", is(30), to(&s.SetupBudget.MaxCostUSD, amount),
				"Its budget, where neither the job nor the [repo's policy](credentials.md#repo-policy) sets one. 0 is no limit. Neither this cost nor a policy's holds for a credential that bypasses the model gateway"},
			{"HANGAR_ENV_SETUP_MAX_TURNS", is(16), to(&s.SetupBudget.MaxTurns, count),
				"That budget's turns"},
			{"HANGAR_ENV_SETUP_VALIDATE_MINUTES", is(45), to(&s.SetupTimeout, minutes),
				"The most that one validation may take"},
			{"HANGAR_ENV_SETUP_MODELS", none, to(&s.SetupModels, modelsByHarness),
				"A model or a policy for each harness, such as `{\"claude-code\": \"frontier\"}`. It wins over the environment's, and `--model` over it"},
			{"HANGAR_ENV_SETUP_LABEL", is("hangar-env-setup"), to(&s.SetupLabel, text),
				"The label that [starts a setup from an issue](triggers.md)"},
		}},
		{"GitHub and Jira", []Setting{
			{"HANGAR_GITHUB_HOSTS", none, to(&s.GitHubHosts, each(github.ParseSite)),
				"[GitHub Enterprise hosts](delivery.md#github), such as `github.example.com`"},
			{"HANGAR_GITHUB_APP_ID", none, to(&s.GitHubAppID, text),
				"The id of [a GitHub App](delivery.md#as-a-github-app)"},
			{"HANGAR_GITHUB_APP_KEY", none, to(&s.GitHubAppKey, existing),
				"The path of its private key"},
			{"HANGAR_GITHUB_APP_HOST", is(github.PublicSite), to(&s.GitHubAppHost, github.ParseSite),
				"Where that App is. Any other must be in `HANGAR_GITHUB_HOSTS`"},
			{"HANGAR_GITHUB_WEBHOOK_SECRET", words("Off"), to(&s.GitHubWebhookSecret, webhookSecret),
				"With it, [GitHub's issues start jobs](triggers.md)"},
			{"HANGAR_JIRA_URL", words("Off"), to(&s.JiraURL, jiraURL),
				"A Jira Cloud site whose [issues start jobs](triggers.md), such as `https://acme.atlassian.net`. It needs the next three"},
			{"HANGAR_JIRA_EMAIL", none, to(&s.JiraEmail, text),
				"The account that hangar uses there"},
			{"HANGAR_JIRA_TOKEN", none, to(&s.JiraToken, text),
				"That account's API token"},
			{"HANGAR_JIRA_WEBHOOK_SECRET", none, to(&s.JiraWebhookSecret, webhookSecret),
				"The secret of the site's webhook"},
		}},
		{"Kubernetes", []Setting{
			{"KUBECONFIG", words("The cluster that the server runs in"), nil,
				"The [cluster](kubernetes.md)"},
			{"HANGAR_K8S_NAMESPACE", is(kubernetes.Defaults.Namespace), to(&s.Kubernetes.Namespace, objectName),
				"For sandboxes and repos' builds. It can enforce the `restricted` Pod Security Standard"},
			{"HANGAR_K8S_BUILD_NAMESPACE", is(kubernetes.Defaults.BuildNamespace), to(&s.Kubernetes.BuildNamespace, objectName),
				"For [the steps of images](images.md), which run as root. It can enforce `baseline`"},
			{"HANGAR_K8S_PULL_SECRETS", none, to(&s.Kubernetes.PullSecrets, each(objectName)),
				"Secrets, in both namespaces, with which nodes pull from `HANGAR_REGISTRY`"},
			{"HANGAR_K8S_RUNTIME_CLASS", is(kubernetes.Defaults.RuntimeClass), to(&s.Kubernetes.RuntimeClass, objectName),
				"An environment's `runtime_class` replaces it. If it is missing nothing starts, and no other takes its place"},
			{"HANGAR_K8S_CPU_REQUEST_FRACTION", is(kubernetes.Defaults.CPURequestFraction), to(&s.Kubernetes.CPURequestFraction, fraction),
				"How much of its CPUs a sandbox reserves on its node. Its memory is reserved in full"},
			{"HANGAR_K8S_AGENT_SANDBOX", is(kubernetes.Defaults.AgentSandbox), to(&s.Kubernetes.AgentSandbox, oneOf(kubernetes.Auto, kubernetes.On, kubernetes.Off)),
				"Whether pods come from [Agent Sandbox](agent-sandbox.md): `auto`, `on` or `off`"},
			{"HANGAR_K8S_LINK", words("In the cluster `direct`, else `exec`"), to(&s.Kubernetes.Link, oneOf(kubernetes.Direct, kubernetes.Exec)),
				"[How the server reaches a pod](kubernetes.md#the-link)"},
			{"HANGAR_K8S_START_TIMEOUT_MINUTES", is(kubernetes.Defaults.StartTimeout.Minutes()), to(&s.Kubernetes.StartTimeout, minutes),
				"How long a pod may take to find a node and start"},
		}},
		{"E2B", []Setting{
			{"E2B_API_KEY", none, to(&s.E2B.Key, oneLine),
				"For [E2B](e2b.md). It goes to E2B's API, and to no sandbox or log"},
			{"E2B_DOMAIN", is(e2b.Defaults.Domain), to(&s.E2B.Domain, site.ParseDomain),
				"The domain of the API and the sandboxes"},
			{"E2B_API_URL", words("Under the domain"), to(&s.E2B.APIURL, baseURL),
				"Another address for the API. A service that you host must have `POST /v2/sandboxes`, as E2B's SDK 2.51 needs too"},
			{"E2B_SANDBOX_URL", words("Under the domain"), to(&s.E2B.SandboxURL, baseURL),
				"Another address for the sandboxes"},
			{"HANGAR_E2B_TEMPLATE", is(e2b.Defaults.Template), to(&s.E2B.Template, text),
				"The template of an environment that has no `image`"},
			{"HANGAR_E2B_LIFETIME_HOURS", is(e2b.Defaults.Lifetime.Hours()), to(&s.E2B.Lifetime, hours),
				"About how long sandboxes [outlast the server](e2b.md#lifetime)"},
		}},
		{"The heavy tier", []Setting{
			{"HANGAR_TIERS", words("Off"), to(&s.Heavy.Providers, tiers),
				"The [tier's](heavy.md) providers in order, as `{\"heavy\": [\"kubernetes\", \"docker\"]}` or `kubernetes,docker`"},
			{"HANGAR_HEAVY_PERSON_MAX", is(`{"large": 3, "xlarge": 1}`), s.Heavy.profileCaps,
				"Each person's sandboxes by profile. 0 is no cap, and a profile that is left out keeps its default"},
			{"HANGAR_HEAVY_WARM_POOLS", is(false), to(&s.Heavy.WarmPools, truth),
				"Heed `warm_pool` for heavy sandboxes, each of which keeps a machine"},
			{"HANGAR_HEAVY_RUNTIME_CLASS", is(kubernetes.HeavyDefaults.RuntimeClass), to(&s.Heavy.Kubernetes.RuntimeClass, objectName),
				"Kubernetes: the RuntimeClass of heavy pods"},
			{"HANGAR_HEAVY_NODE_SELECTOR", is(kubernetes.HeavyDefaults.NodeSelector), to(&s.Heavy.Kubernetes.NodeSelector, truth),
				"Kubernetes: keep them on nodes labelled `hangar.dev/runtime=heavy`"},
			{"HANGAR_HEAVY_NAMESPACE", is(kubernetes.HeavyDefaults.Namespace), to(&s.Heavy.Kubernetes.Namespace, objectName),
				"Kubernetes: their namespace"},
			{"HANGAR_HEAVY_E2B_TEMPLATE", none, to(&s.E2B.HeavyTemplate, text),
				"E2B: [a template that has Docker](heavy.md#e2b), for an environment that has no `image`"},
			{"HANGAR_HEAVY_DOCKER_PRIVILEGED", is(false), to(&s.Heavy.DockerPrivileged, truth),
				"Docker: allow privileged containers"},
			{"HANGAR_HEAVY_DOCKER_IMAGE", is("docker:29.8.2-dind"), to(&s.Heavy.DockerImage, verbatim),
				"Where a sandbox's [dockerd, containerd, runc and CLI with its plugins](docker-in-a-sandbox.md) come from. It must have them where the default does. The server pulls it, as it does a base"},
			{"HANGAR_HEAVY_REGISTRY_MIRRORS", none, to(&s.Heavy.RegistryMirrors, mirrorURLs),
				"URLs that the engine asks before Docker Hub, such as `[\"https://mirror.example.com\"]`. The egress policy must allow them"},
			{"HANGAR_HEAVY_MIRROR", is(false), to(&s.Heavy.Mirror, truth),
				"Open the pull-through"},
			{"HANGAR_HEAVY_MIRROR_UPSTREAM", is(pullthrough.DockerHub), to(&s.Heavy.MirrorUpstream, pullthrough.ParseUpstream),
				"What it reads, by HTTPS. A path goes before each image's name, as in `https://registry.example.com/hub`"},
		}},
		{"Set in a sandbox", []Setting{
			{"HANGAR_SANDBOX", none, nil,
				"Its name. A process that came from a [snapshot](snapshots.md) has `sandbox`"},
			{"HANGAR_SANDBOX_ID", none, nil,
				"Its id"},
			{"HANGAR_BUILD_NOTE", none, nil,
				"Why it ran `install` itself on top of a [build](builds.md), if it did"},
		}},
	}
}
