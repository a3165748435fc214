//go:build linux

package supervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/link"
)

// maxQuickExits in a row make a terminal failed.
const maxQuickExits = 10

// worker carries out one run of a unit. The run's context ends when the unit is
// to be stopped; from then on the status is for whoever stops it to set.
type worker struct {
	*Supervisor
	*unit
}

// report sets the status. A unit is ready when there is no reason why not.
func (w worker) report(ctx context.Context, state link.UnitState, pid int, reason string) {
	w.change(func() {
		if ctx.Err() == nil {
			w.status.State, w.status.PID, w.status.Reason, w.status.Ready = state, pid, reason, reason == ""
		}
	})
}

// note adds a line of the supervisor's own to the log.
func (w worker) note(format string, args ...any) {
	w.log.Note("[hangar] " + fmt.Sprintf(format, args...))
}

func (w worker) start(script string, timeout time.Duration) (*process.Process, error) {
	return w.shell.Start(
		link.Command{Script: script, Dir: w.spec.Dir, Env: w.spec.Env, Timeout: timeout},
		process.Streams{Stdout: w.log, Late: w.log},
	)
}

// runStep returns only when the step is stopped, as until then what it left in
// the background lives on.
func (w worker) runStep(ctx context.Context) {
	p, err := w.start(w.spec.Script, w.spec.Timeout)
	if err != nil {
		w.note("%v", err)
		w.report(ctx, link.Failed, 0, "could not start: "+err.Error())
		return
	}
	w.report(ctx, link.Running, p.PID(), "has not finished")
	go func() {
		switch exit := p.Wait(context.Background()); {
		case exit.TimedOut:
			w.report(ctx, link.Failed, 0, fmt.Sprintf("did not finish in %v, and was killed", w.spec.Timeout))
		case exit.Code != 0:
			w.report(ctx, link.Failed, 0, w.exitReason(exit.Code))
		default:
			w.report(ctx, link.Exited, 0, "")
		}
	}()
	<-ctx.Done()
	p.Stop(w.timing.StopGrace)
}

func (w worker) exitReason(code int) string {
	reason := fmt.Sprintf("exited with status %d", code)
	// On a full disk, the message that says so is the one that can't be logged.
	if err := w.log.Failure(); err != nil {
		reason += fmt.Sprintf(", and its last output is lost: %v", err)
	}
	return reason
}

// keepRunning starts a terminal as often as its policy asks.
func (w worker) keepRunning(ctx context.Context) {
	for quickExits := 0; ; {
		began := time.Now()
		reason, succeeded, wasReady := w.runOnce(ctx)
		if ctx.Err() != nil {
			w.note("stopped")
			return
		}
		if quickExits++; time.Since(began) >= w.timing.QuickExit {
			quickExits = 0
		}
		backoff := min(w.timing.FirstBackoff<<max(quickExits-1, 0), w.timing.MaxBackoff)
		state, outlook := link.Restarting, fmt.Sprintf("; starting again in %v", backoff)
		switch {
		case succeeded && (w.spec.Restart == "never" || w.spec.Restart == "on-failure"):
			state, outlook = link.Exited, ""
		case w.spec.Restart == "never":
			state, outlook = link.Failed, ""
		case quickExits == maxQuickExits:
			state, outlook = link.Failed, ""
			reason += fmt.Sprintf(", the last of %d quick exits in a row", maxQuickExits)
		}
		w.note("%s%s", reason, outlook)
		w.report(ctx, state, 0, reason)
		if !wasReady {
			w.change(func() { w.unreadyExits++ })
		}
		if state != link.Restarting || !sleep(ctx, backoff) {
			return
		}
		w.change(func() { w.status.Restarts++ })
	}
}

// runOnce returns when a terminal's process has ended and its whole tree is gone.
func (w worker) runOnce(ctx context.Context) (reason string, succeeded, wasReady bool) {
	probe := w.newProbe(ctx)
	// With a trap set, the shell does not exec its last command. That would make
	// the command a group leader, which setsid(1) answers by forking and exiting.
	p, err := w.start("trap : EXIT; "+w.spec.Script, 0)
	if err != nil {
		return "could not start: " + err.Error(), false, false
	}
	exit := make(chan link.Exit, 1)
	go func() { exit <- p.Wait(context.Background()) }()
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-p.Exited()
		cancel()
	}()

	wasReady = probe.await(alive, func(reason string) { w.report(alive, link.Running, p.PID(), reason) })
	<-alive.Done()
	w.report(ctx, link.Running, 0, "has exited, and what it left is being stopped")
	p.Stop(w.timing.StopGrace)
	code := (<-exit).Code
	return w.exitReason(code), code == 0, wasReady
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
