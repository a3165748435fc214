//go:build linux

package supervisor

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/link"
)

// probe decides when one process of a terminal has become ready.
type probe struct {
	worker
	// portTaken: the port answered before the process started, and has ever
	// since. Then it is another's answer, and proves nothing.
	portTaken bool
}

// newProbe must be called before the process is started.
func (w worker) newProbe(ctx context.Context) *probe {
	p := &probe{worker: w, portTaken: w.spec.Port != 0 && accepts(ctx, w.spec.Port)}
	if p.portTaken {
		w.note("port %d is already in use by another process", w.spec.Port)
	}
	return p
}

// await checks until the terminal is ready or ctx ends, and reports which. It
// tells report each new reason for not being ready, and at last "".
func (p *probe) await(ctx context.Context, report func(reason string)) bool {
	reason := "has only just started"
	report(reason)
	if p.spec.Port == 0 && p.spec.Ready == "" && !sleep(ctx, p.timing.Settle) {
		return false
	}
	for began := time.Now(); ; {
		// Checks thin out as time passes, so that readiness is noticed within a
		// small share of the wait. A script costs far more than a connection.
		found, pause := p.checkPort(ctx), min(10*time.Millisecond+time.Since(began)/100, time.Second)
		if found == "" && p.spec.Ready != "" {
			found, pause = p.checkScript(ctx), min(50*time.Millisecond+time.Since(began)/10, 5*time.Second)
		}
		if found != reason {
			reason = found
			report(reason)
		}
		if reason == "" {
			return ctx.Err() == nil
		}
		if !sleep(ctx, pause) {
			return false
		}
	}
}

func (p *probe) checkPort(ctx context.Context) (reason string) {
	switch port := p.spec.Port; {
	case port == 0:
	case !accepts(ctx, port):
		p.portTaken = false
		return fmt.Sprintf("is not listening on port %d", port)
	case p.portTaken:
		return fmt.Sprintf("found port %d already in use by another process", port)
	}
	return ""
}

func accepts(ctx context.Context, port uint16) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := loopback.Dial(ctx, port)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func (p *probe) checkScript(ctx context.Context) (reason string) {
	var output lastWords
	check, err := p.shell.Start(
		link.Command{Script: p.spec.Ready, Dir: p.spec.Dir, Env: p.spec.Env, Timeout: p.timing.CheckLimit},
		process.Streams{Stdout: &output},
	)
	if err != nil {
		return "has a ready check that could not start: " + err.Error()
	}
	exit := check.Wait(ctx)
	check.Kill() // or each try could leave something behind
	switch {
	case exit.TimedOut:
		return fmt.Sprintf("has a ready check that did not finish in %v", p.timing.CheckLimit)
	case exit.Code != 0:
		return fmt.Sprintf("has a ready check that exited with status %d%s", exit.Code, output.suffix())
	}
	return ""
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (l *lastWords) Write(p []byte) (int, error) {
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-200):]
	return len(p), nil
}

// suffix quotes the last line, if there is one, for the end of a reason.
func (l *lastWords) suffix() string {
	text := bytes.TrimSpace(*l)
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(": %q", text[bytes.LastIndexByte(text, '\n')+1:])
}
