// Package api is hangar's HTTP front door. A handler parses, calls and presents;
// the rules live in the packages below. The OpenAPI description is made from
// the routes, so the two cannot drift.
package api

import (
	"log/slog"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/access/vault"
	"github.com/hangar/hangar/internal/backup"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/catalog"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/disk"
	"github.com/hangar/hangar/internal/fleet/doctor"
	"github.com/hangar/hangar/internal/fleet/envimage"
	"github.com/hangar/hangar/internal/fleet/pack"
	"github.com/hangar/hangar/internal/fleet/policy"
	"github.com/hangar/hangar/internal/fleet/recovery"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/gate/editor"
	"github.com/hangar/hangar/internal/gate/model/tape"
	"github.com/hangar/hangar/internal/gate/preview"
	"github.com/hangar/hangar/internal/gate/screen"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/limit"
	"github.com/hangar/hangar/internal/site"
	"github.com/hangar/hangar/internal/version"
	"github.com/hangar/hangar/internal/weblib"
	"github.com/hangar/hangar/internal/work/artifact"
	"github.com/hangar/hangar/internal/work/envsetup"
	"github.com/hangar/hangar/internal/work/job"
	"github.com/hangar/hangar/internal/work/request"
	"github.com/hangar/hangar/internal/work/run"
	"github.com/hangar/hangar/internal/work/schedule"
	"github.com/hangar/hangar/internal/work/trigger"
)

// Parts is what the routes call.
type Parts struct {
	Log       *slog.Logger
	People    *access.Directory
	Ledger    *ledger.Ledger
	Sandboxes *sandbox.Manager
	Runs      *run.Runs
	Checkouts *checkout.Checkouts
	Catalog   *catalog.Catalog
	Builds    *build.Builder
	Images    *envimage.Images
	Packs     *pack.Packs
	Screens   *screen.Screens
	Weblibs   *weblib.Shelf
	Disk      *disk.Keeper
	Doctor    *doctor.Doctor
	Vault     *vault.Vault
	Policies  *policy.Policies
	Tapes     *tape.Tapes
	Editors   *editor.Server
	Artifacts *artifact.Shelf
	Requests  *request.Desk
	Recovery  *recovery.Desk
	Jobs      *job.Jobs
	Setups    *envsetup.Setups
	Schedules *schedule.Schedules
	Triggers  *trigger.Triggers
	Previews  *preview.Gate
	Backups   *backup.Maker

	MCP      http.Handler
	Metrics  http.Handler
	Site     *site.Site
	Server   client.Server
	Shutdown func()
}

type api struct {
	Parts
	huma huma.API
	room limit.Room
	pace limit.Pace
}

// huma takes its error type from a global.
var useProblems = sync.OnceFunc(func() { huma.NewError, huma.NewErrorWithContext = malformed, malformedCall })

// newAPI has no routes yet.
func newAPI(parts Parts, mux *http.ServeMux) *api {
	useProblems()
	config := huma.DefaultConfig("hangar", version.Current)
	config.OpenAPIPath = "/api/openapi"
	config.DocsPath = ""     // its page loads outside scripts
	config.SchemasPath = ""  // the schemas are in the description
	config.CreateHooks = nil // or every answer gets a $schema field
	config.Formats = map[string]huma.Format{"application/json": boundedJSON, "json": boundedJSON}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	return &api{Parts: parts, huma: humago.New(mux, config), pace: limit.Pace{PerSecond: maxPerSecond, TooFast: errTooFast}}
}

// New returns the handler of everything under /api, and of /metrics.
func New(parts Parts) http.Handler {
	mux := http.NewServeMux()
	a := newAPI(parts, mux)
	a.serverRoutes()
	a.backupRoutes()
	a.sandboxRoutes()
	a.execRoutes()
	a.editorRoutes()
	a.processRoutes()
	a.runRoutes()
	a.jobRoutes()
	a.setupRoutes()
	a.webhookRoutes()
	a.egressRoutes()
	a.previewRoutes()
	a.repoRoutes()
	a.buildRoutes()
	a.environmentRoutes()
	a.imageRoutes()
	a.packRoutes()
	a.weblibRoutes()
	a.screenRoutes()
	a.credentialRoutes()
	a.policyRoutes()
	a.tapeRoutes()
	a.artifactRoutes()
	a.requestRoutes()
	a.recoveryRoutes()
	a.peopleRoutes()
	a.mcpRoutes()
	a.metricsRoutes()
	mux.HandleFunc("/api/mcp", postOnly)
	mux.HandleFunc("/api/", a.unknown)
	return mux
}
