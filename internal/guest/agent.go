// Package guest is hangar-agent: the first process of every sandbox, and the
// commands that it offers there. This package answers the calls of the link by
// joining its subpackages, each of which has one job.
package guest

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/home"
	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/guest/relay"
	"github.com/hangar/hangar/internal/guest/session"
	"github.com/hangar/hangar/internal/guest/shell"
	"github.com/hangar/hangar/internal/guest/sidecar"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/guest/svc"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/unixsock"
)

const (
	profileTimeout = 10 * time.Second
	reviewTimeout  = 2 * time.Second
	claimTimeout   = 5 * time.Second
)

// Options place an agent on its machine.
type Options struct {
	// Key is the only one admitted to a link.
	Key  ssh.PublicKey
	User account.Account
	// Root is that of its [link.Layout], and Env lies under the variables that the server sends.
	Root string
	Env  []string
	// AllowRoot lets a command ask to be root, as the steps of an image do.
	AllowRoot bool
	// SetHostname renames the machine. nil leaves the name to the provider.
	SetHostname func(string) error
	// SvcSocket is where `hangar-agent svc` finds the supervisor.
	SvcSocket string
	Timing    supervisor.Timing
	Relay     relay.Options
	// Containers are those of the sandbox's services.
	Containers sidecar.Containers
}

// Agent answers the server's calls, on any number of links.
type Agent struct {
	options Options
	hostKey ssh.Signer
	mux     link.Mux
	links   *links
	shell   *shell.Shell
	units   *supervisor.Supervisor
	svc     net.Listener
	relay   *relay.Relay
	claimed sync.Once

	sessions session.Sessions
}

// New returns an agent that listens in the sandbox, and has no link yet.
func New(options Options) (*Agent, error) {
	// SSH needs a host key, though most providers know a sandbox by its stream.
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	a := &Agent{options: options, mux: link.Mux{}, links: newLinks(), shell: shell.New(options.User, profileTimeout)}
	if a.hostKey, err = ssh.NewSignerFromKey(private); err != nil {
		return nil, err
	}
	a.units = supervisor.New(options.User, a.shell, options.Containers, options.Timing)
	if a.svc, err = unixsock.Listen(options.SvcSocket); err != nil {
		return nil, err
	}
	if a.relay, err = relay.Start(options.Relay, options.User, a.links.best); err != nil {
		return nil, errors.Join(err, a.svc.Close())
	}
	if options.Root != "" {
		a.shell.Layout = link.Layout{Root: options.Root, GatewayPort: a.relay.GatewayPort()}
		a.shell.Configure("", options.Env)
	}
	for name, container := range options.Containers {
		a.relay.AddService(name, container.Address.IP())
	}
	go svc.Serve(a.svc, a.units, a.review)

	link.Hello.Handle(a.mux, a.hello)
	link.Configure.Handle(a.mux, a.configure)
	files := &home.Home{User: options.User}
	link.Furnish.Handle(a.mux, files.Furnish)
	link.Recent.Handle(a.mux, files.Recent)
	a.sessions.Shell = a.shell
	a.sessions.Handle(a.mux)
	link.HasPack.Handle(a.mux, hasPack)
	link.AddPack.HandleStream(a.mux, addPack)
	link.Unpack.HandleStream(a.mux, a.unpack)
	link.Exec.HandleStream(a.mux, a.exec)
	link.Dial.HandleStream(a.mux, dial)
	link.DialSocket.HandleStream(a.mux, a.dialSocket)
	link.Launch.Handle(a.mux, a.launch)
	link.Await.Handle(a.mux, a.units.Await)
	link.Units.Handle(a.mux, a.list)
	link.Recheck.Handle(a.mux, a.recheck)
	link.Log.HandleStream(a.mux, a.log)
	return a, nil
}

// Close stops the agent's units and listeners. A sandbox has no need of it: its
// processes end together.
func (a *Agent) Close() error {
	err := errors.Join(a.svc.Close(), a.relay.Close())
	a.units.Close()
	return err
}

// Serve runs a link on raw until it drops or ctx ends. An error means that the
// handshake failed.
func (a *Agent) Serve(ctx context.Context, raw net.Conn) error {
	defer raw.Close()
	conn, err := link.Accept(ctx, raw, a.hostKey, a.options.Key, a.mux)
	if err != nil {
		return err
	}
	select {
	case <-conn.Done():
	case <-ctx.Done():
	}
	return nil
}

func (a *Agent) hello(ctx context.Context, greeting link.Greeting) (link.Greeting, error) {
	a.links.add(link.From(ctx), greeting.Lease)
	return link.Greeting{Version: link.Version, Layout: a.shell.Layout}, nil
}

func (a *Agent) configure(_ context.Context, config link.Config) (link.None, error) {
	a.sessions.Become(config.Instance)
	a.claimed.Do(a.claimContainers)
	if a.options.SetHostname != nil && config.Hostname != "" {
		if err := a.options.SetHostname(config.Hostname); err != nil {
			return link.None{}, fmt.Errorf("set the host name: %w", err)
		}
	}
	secrets := make([]string, len(config.Secrets))
	for i, name := range config.Secrets {
		secrets[i] = process.Getenv(config.Env, name)
	}
	a.units.Mask(secrets)
	if err := a.units.Declare(config.Units); err != nil {
		return link.None{}, err
	}
	if config.Docker {
		if err := a.relay.ServeContainers(); err != nil {
			return link.None{}, fmt.Errorf("listen for containers: %w", err)
		}
	}
	for _, unit := range config.Units {
		if unit.Compose != "" {
			a.relay.AddService(unit.Name, loopback.IPv4)
		}
		config.Ports = append(config.Ports, unit.Port)
		if unit.Program != nil {
			config.Ports = append(config.Ports, unit.Program.Ports...)
		}
	}
	a.relay.Reserve(config.Ports)
	a.relay.CloseIdle()
	if config.Hostname != "" {
		// As much of the name as needs no privilege.
		a.relay.AddHostname(config.Hostname)
		config.Env = append([]string{"HOSTNAME=" + config.Hostname}, config.Env...)
	}
	a.shell.Configure(config.Dir, slices.Concat(a.options.Env, config.Env, a.relay.Variables(config.Env, config.Hostname)))
	return link.None{}, nil
}

// claimContainers must come before any command, which could otherwise claim one.
func (a *Agent) claimContainers() {
	ctx, cancel := context.WithTimeout(context.Background(), min(claimTimeout, a.options.Timing.Container))
	defer cancel()
	a.options.Containers.Claim(ctx)
}

func (a *Agent) launch(_ context.Context, launching link.Launching) (link.None, error) {
	return link.None{}, a.units.Launch(launching)
}

func (a *Agent) list(context.Context, link.None) ([]link.UnitStatus, error) {
	return a.units.Units(), nil
}

func (a *Agent) recheck(ctx context.Context, _ link.None) ([]link.UnitStatus, error) {
	return a.units.Recheck(ctx), nil
}

// review asks the server what the repo's file now wants that this sandbox lacks.
// That is only advice, so without a prompt answer there is none.
func (a *Agent) review(ctx context.Context) []string {
	conn, _ := a.links.current()
	if conn == nil {
		return nil
	}
	content := a.shell.Checkout().RepoFile()
	if content == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	sentences, _ := link.Review.Do(ctx, conn, link.RepoFile{Content: content})
	return sentences
}

func (a *Agent) log(ctx context.Context, tailing link.Tailing, accept func(link.None) *link.Stream) error {
	log, err := a.units.Log(tailing.Name)
	if err != nil {
		return err
	}
	return log.Tail(ctx, accept(link.None{}), tailing.Lines, tailing.Follow)
}
