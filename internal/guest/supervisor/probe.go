package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/hangar/hangar/internal/guest/handshake"
	"github.com/hangar/hangar/internal/guest/logfile"
	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/link"
)

const (
	connectLimit   = 2 * time.Second
	handshakeLimit = 10 * time.Second
)

// probe decides whether one run of a terminal or a service is ready.
type probe struct {
	worker
	ip       netip.Addr
	port     uint16        // 0 if none is checked
	protocol link.Protocol // "" if a connection is enough
	// portTaken: the port answered before the process started, and has ever
	// since. Then it is another's answer, and proves nothing.
	portTaken atomic.Bool

	// Set by watch.
	program program
	alive   context.Context // ends with the program, or when it is to be stopped
	doubted chan struct{}   // tells watch that a recheck has failed
}

// finding is the outcome of one check.
type finding struct {
	reason string // for not being ready; "" if it is
	costly bool   // the check ran a script, or left a line in the server's log
}

// newProbe must be called before the program is started.
func (w worker) newProbe(ctx context.Context) *probe {
	p := &probe{worker: w, ip: loopback.IPv4, port: w.spec.Port}
	if w.spec.Program != nil {
		p.ip, p.protocol = w.containers[w.spec.Name].Address.IP(), w.spec.Program.Protocol
		if w.spec.Program.Rehearses && p.ip == loopback.IPv4 {
			p.ip = p.ip.Next()
		} else if p.protocol == "" && w.spec.Ready != "" {
			p.port = 0 // it may be no more than a guess from the image
		}
	}
	if p.port != 0 && p.ip == loopback.IPv4 {
		if listening, _ := p.knock(ctx, nil); listening {
			p.portTaken.Store(true)
			w.note("port %d is already in use by another process", p.port)
		}
	}
	return p
}

// watch keeps the unit's readiness up to date until the program exits or ctx
// ends, and reports whether it ever was ready.
func (p *probe) watch(ctx context.Context, program program) (wasReady bool) {
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-program.Exited()
		cancel()
	}()
	p.program, p.alive, p.doubted = program, alive, make(chan struct{}, 1)
	p.mu.Change(func() { p.probe = p })
	p.tell("has only just started")
	if p.port == 0 && p.spec.Ready == "" && !sleep(alive, p.timing.Settle) {
		return false
	}
	for p.retry(alive, handshake.For(p.protocol), func(reason string) bool { p.tell(reason); return true }) {
		if !p.steady() {
			continue
		}
		wasReady = true
		p.tell("")
		select {
		case <-p.doubted:
		case <-alive.Done():
			return true
		}
	}
	return wasReady
}

// steady tells a server from a program that only tries whether its port is free, as Vite does just before it listens.
func (p *probe) steady() bool {
	if p.port == 0 || p.spec.Program != nil {
		return true
	}
	return sleep(p.alive, p.timing.Steady) && p.checkPort(p.alive, nil).reason == ""
}

// recheck checks a unit that was ready. If it no longer is, watch takes over again.
func (p *probe) recheck(ctx context.Context) {
	checking, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	began := time.Now()
	p.retry(checking, handshake.Again(p.protocol), func(reason string) bool {
		if time.Since(began) < p.timing.Recheck {
			return true
		}
		p.tell(reason)
		select {
		case p.doubted <- struct{}{}:
		default:
		}
		return false
	})
	if p.alive.Err() != nil { // the status is about to say so
		p.mu.Until(ctx, func() bool { return !p.status.Ready || p.probe != p })
	}
}

func (p *probe) tell(reason string) { p.report(p.alive, link.Running, p.program.PID(), reason) }

// retry checks until that passes, ctx ends or goOn returns false, and reports whether it passed.
func (p *probe) retry(ctx context.Context, greet handshake.Check, goOn func(reason string) bool) bool {
	var cheap, costly time.Duration // the time spent on failures of each kind
	for {
		began := time.Now()
		found := p.check(ctx, greet)
		if ctx.Err() != nil || found.reason == "" {
			return ctx.Err() == nil
		}
		// Checks thin out as time passes, so that readiness is noticed within a small share of the wait.
		spent, pause := &cheap, min(3*time.Millisecond+cheap/250, time.Second)
		if found.costly {
			spent, pause = &costly, min(10*time.Millisecond+costly/8, 5*time.Second)
		}
		if !goOn(found.reason) || !sleep(ctx, pause) {
			return false
		}
		*spent += time.Since(began)
	}
}

func (p *probe) check(ctx context.Context, greet handshake.Check) finding {
	if reason := p.program.unready(); reason != "" {
		return finding{reason: reason}
	}
	if p.spec.Compose != "" {
		greet = published
	}
	found := p.checkPort(ctx, greet)
	if found.reason == "" && p.spec.Ready != "" {
		return finding{p.checkScript(ctx), true}
	}
	return found
}

func (p *probe) checkPort(ctx context.Context, greet handshake.Check) finding {
	if p.port == 0 {
		return finding{}
	}
	listening, err := p.knock(ctx, greet)
	_, notYet := errors.AsType[handshake.NotYet](err)
	switch {
	case !listening, errors.Is(err, errNobody):
		p.portTaken.Store(false)
		return finding{reason: fmt.Sprintf("is not listening on port %d", p.port)}
	case p.portTaken.Load():
		return finding{reason: fmt.Sprintf("found port %d already in use by another process", p.port)}
	case notYet:
		return finding{err.Error(), true}
	case err != nil:
		return finding{fmt.Sprintf("does not answer as %s on port %d: %v", p.protocol, p.port, err), true}
	}
	return finding{}
}

// knock connects to the port. An error is that of greet, which may be nil.
func (p *probe) knock(ctx context.Context, greet handshake.Check) (listening bool, _ error) {
	dialling, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	conn, err := loopback.DialAt(dialling, p.ip, p.port)
	if err == nil {
		defer conn.Close()
	}
	if err != nil || greet == nil {
		return err == nil, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(handshakeLimit))
	return true, greet(conn, func(name string) string { return process.Getenv(p.spec.Env, name) })
}

func (p *probe) checkScript(ctx context.Context) (reason string) {
	var output logfile.LastWords
	switch exit, err := p.program.runReady(ctx, &output); {
	case err != nil:
		return "has a ready check that could not start: " + err.Error()
	case exit.TimedOut:
		return fmt.Sprintf("has a ready check that did not finish in %v", p.timing.CheckLimit)
	case exit.Code != 0:
		return fmt.Sprintf("has a ready check that exited with status %d%s", exit.Code, output.Suffix(p.redactor.Load()))
	}
	return ""
}
