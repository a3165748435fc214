// Package server assembles and runs a hangar server. It is what hangar-server
// calls, and is public so that trusted host code can embed one.
package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/datadir"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/reaper"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/fleet/warm"
	"github.com/hangar/hangar/internal/gate/model"
	"github.com/hangar/hangar/internal/gate/screen"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/replica"
	"github.com/hangar/hangar/internal/settings"
	"github.com/hangar/hangar/internal/site"
	"github.com/hangar/hangar/internal/store"
	"github.com/hangar/hangar/internal/unixsock"
	"github.com/hangar/hangar/internal/version"
	"github.com/hangar/hangar/internal/work/job"
	"github.com/hangar/hangar/internal/work/request"
	"github.com/hangar/hangar/internal/work/run"
	"github.com/hangar/hangar/internal/work/schedule"
	"github.com/hangar/hangar/internal/work/trigger"
	"github.com/hangar/hangar/resource"
)

// Server is the one server of a data folder, or one of its replicas.
type Server struct {
	settings settings.Settings
	dir      datadir.Dir
	log      *slog.Logger
	adapters map[string]resource.Adapter

	lock      *os.File
	store     *store.Store
	postgres  *store.Postgres  // nil with SQLite
	replica   *replica.Replica // nil for the only server
	tcp, unix net.Listener
	sandboxes *sandbox.Manager
	warmer    *warm.Warmer
	images    *image.Store
	builds    *build.Builder
	models    *model.Gateway
	reaper    *reaper.Reaper
	requests  *request.Desk
	runs      *run.Runs
	jobs      *job.Jobs
	schedules *schedule.Schedules
	triggers  *trigger.Triggers
	screens   *screen.Screens
	site      *site.Site
	handler   http.Handler
	meter     *metrics.Meter
	scrape    http.Handler // of meter

	leading, stopping atomic.Bool
	stopRequested     chan struct{}
	requestStop       func()
}

// New takes the data folder, opens the listeners and re-attaches to sandboxes; a replica leaves the
// folder and the sandboxes until it leads. Requests wait until [Server.Run], which must follow.
func New(ctx context.Context, settings Settings, log *slog.Logger, options ...Option) (*Server, error) {
	if settings.values.DataDir == "" {
		return nil, fault.Invalid.Errorf("the server was given no settings").Hint("Get them from LoadSettings.")
	}
	s := &Server{settings: settings.values, dir: datadir.Dir(settings.values.DataDir), log: log, adapters: map[string]resource.Adapter{}, stopRequested: make(chan struct{})}
	s.requestStop = sync.OnceFunc(func() { close(s.stopRequested) })
	s.openMeter()
	for _, option := range options {
		if err := option(s); err != nil {
			return nil, err
		}
	}
	if err := s.open(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) (err error) {
	if err := s.dir.Make(); err != nil {
		return err
	}
	if s.settings.DatabaseURL != "" {
		if s.postgres, err = store.Connect(ctx, s.settings.DatabaseURL, string(s.dir)); err != nil {
			return err
		}
	}
	if s.settings.ReplicaAddress == "" {
		err = s.takeAlone(ctx)
	} else {
		err = s.join(ctx)
	}
	if err != nil {
		return err
	}
	if s.tcp, err = net.Listen("tcp", s.settings.Listen); err != nil {
		return fault.Invalid.Errorf("HANGAR_LISTEN: %w", err).Hint("Choose another address, or port 0 for any free one.")
	}
	s.tcp = site.Ration(s.tcp, maxConnections, s.settings.TrustedProxies)
	if err := s.secure(); err != nil || s.replica != nil {
		return err
	}
	return s.begin(ctx)
}

// begin readies a server that has taken the folder and the database.
func (s *Server) begin(ctx context.Context) error {
	s.store.Log = s.log
	if err := s.assemble(ctx); err != nil {
		return err
	}
	s.addGauges()
	s.leading.Store(true)
	// Last, since the CLI takes the socket to mean that the token is in its file.
	unix, err := unixsock.Listen(s.dir.Socket())
	if err == nil {
		s.unix = unix
	}
	return err
}

// close releases what open took, the lock last.
func (s *Server) close() {
	for _, listener := range []net.Listener{s.unix, s.tcp} {
		if listener != nil {
			_ = listener.Close() // closed already, if Run served on it
		}
	}
	if s.replica != nil {
		_ = s.replica.Peers.Close() // likewise
	}
	if s.screens != nil {
		s.screens.Wait()
	}
	if s.triggers != nil {
		s.triggers.Close()
	}
	if s.jobs != nil {
		s.jobs.Close()
	}
	if s.runs != nil {
		s.runs.Close()
	}
	if s.sandboxes != nil {
		s.sandboxes.Close()
	}
	if s.warmer != nil {
		s.warmer.Close()
	}
	if s.builds != nil {
		s.builds.Close()
	}
	if s.store != nil {
		if err := s.store.Close(); err != nil {
			s.log.Error("closing the database", "error", err)
		}
	}
	if s.postgres != nil {
		_ = s.postgres.Close() // it only read
	}
	_ = s.lock.Close()
}

// URL is where the server is reached.
func (s *Server) URL() string {
	if s.settings.PublicURL != nil {
		return s.settings.PublicURL.String()
	}
	return s.site.API.String()
}

func (s *Server) address() netip.AddrPort {
	address := s.tcp.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func (s *Server) describe() client.Server {
	self := client.Server{
		URL: s.URL(), PID: os.Getpid(), Version: version.Current,
		OnDemand: s.settings.OnDemand, Provider: s.settings.Provider, Settings: s.settings.Digests,
	}
	if program, err := os.Executable(); err == nil {
		self.BuiltAt = version.BuiltAt(program)
	}
	return self
}
