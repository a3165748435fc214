// Package guest is hangar-agent: the first process of every sandbox, and the
// commands that it offers there. This package answers the calls of the link by
// joining its subpackages, each of which has one job.
package guest

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/shell"
	"github.com/hangar/hangar/internal/link"
)

const profileTimeout = 10 * time.Second

// Options place an agent on its machine.
type Options struct {
	// Key is the only one admitted to a link.
	Key  ssh.PublicKey
	User account.Account
	// SetHostname renames the machine. nil leaves the name to the provider.
	SetHostname func(string) error
}

// Agent answers the server's calls, on any number of links.
type Agent struct {
	options Options
	hostKey ssh.Signer
	mux     link.Mux
	links   *links
	shell   *shell.Shell
}

// New returns an agent that has no link yet.
func New(options Options) (*Agent, error) {
	// SSH needs a host key, though the server knows a sandbox by its stream.
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	a := &Agent{options: options, mux: link.Mux{}, links: newLinks(), shell: shell.New(options.User, profileTimeout)}
	if a.hostKey, err = ssh.NewSignerFromKey(private); err != nil {
		return nil, err
	}
	link.Hello.Handle(a.mux, a.hello)
	link.Configure.Handle(a.mux, a.configure)
	link.Exec.HandleStream(a.mux, a.exec)
	link.Dial.HandleStream(a.mux, dial)
	return a, nil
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

// KeepLinked dials a unix socket, and again whenever the link drops, until ctx ends.
func (a *Agent) KeepLinked(ctx context.Context, socket string) {
	const soonest, latest = 2 * time.Millisecond, 250 * time.Millisecond
	var dialer net.Dialer
	for delay := soonest; ctx.Err() == nil; delay = min(delay*3/2, latest) {
		if raw, err := dialer.DialContext(ctx, "unix", socket); err == nil && a.Serve(ctx, raw) == nil {
			delay = soonest
		}
		time.Sleep(delay)
	}
}

func (a *Agent) hello(ctx context.Context, greeting link.Greeting) (link.Greeting, error) {
	a.links.add(link.From(ctx), greeting.Lease)
	return link.Greeting{Version: link.Version}, nil
}

func (a *Agent) configure(_ context.Context, config link.Config) (link.None, error) {
	if a.options.SetHostname != nil && config.Hostname != "" {
		if err := a.options.SetHostname(config.Hostname); err != nil {
			return link.None{}, fmt.Errorf("set the host name: %w", err)
		}
	}
	a.shell.Configure(config.Dir, config.Env)
	return link.None{}, nil
}
