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

// worker carries out one start of a unit. Its context ends when the unit is
// to be stopped; from then on the status is for whoever stops it to set.
type worker struct {
	*Supervisor
	*unit
	spec link.Unit // as it was declared at that start
}

func (s *Supervisor) newWorker(u *unit) worker {
	w := worker{Supervisor: s, unit: u}
	s.mu.Change(func() { w.spec, u.status.Port = u.declared, u.declared.Port })
	return w
}

// report sets the status. A unit is ready when there is no reason why not.
func (w worker) report(ctx context.Context, state link.UnitState, pid int, reason string) {
	w.mu.Change(func() {
		if ctx.Err() == nil {
			w.status.State, w.status.PID, w.status.Reason, w.status.Ready = state, pid, reason, reason == ""
		}
	})
}

// note adds a line of the supervisor's own to the log.
func (u *unit) note(format string, args ...any) {
	u.log.Note("[hangar] " + fmt.Sprintf(format, args...))
}

func (w worker) start(script string, timeout time.Duration) (*process.Process, error) {
	return w.shell.Start(
		link.Command{Script: script, Dir: w.spec.Dir, Env: w.spec.Env, Timeout: timeout, Root: w.spec.Root},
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
		exit := p.Wait(context.Background())
		switch w.log.Flush(); {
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

// keepRunning starts a terminal or a service as often as its policy asks.
func (s *Supervisor) keepRunning(ctx context.Context, u *unit) {
	for quickExits, everReady := 0, false; ; {
		w, began := s.newWorker(u), time.Now()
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
		everReady = everReady || wasReady
		switch {
		case w.spec.Kind == link.Service && !everReady: // it is set up wrong, and would only do the same again
			state, outlook = link.Failed, ""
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
			w.mu.Change(func() { w.unreadyExits++ })
		}
		if state != link.Restarting || !sleep(ctx, backoff) {
			return
		}
		w.mu.Change(func() { w.status.Restarts++ })
	}
}

// runOnce returns when the unit's program has ended and its whole tree is gone.
func (w worker) runOnce(ctx context.Context) (reason string, succeeded, wasReady bool) {
	probe := w.newProbe(ctx)
	p, err := w.startProgram(ctx)
	if err != nil {
		return "could not start: " + err.Error(), false, false
	}
	wasReady = probe.watch(ctx, p)
	w.report(ctx, link.Running, 0, "has exited, and what it left is being stopped")
	exit, err := p.End(w.timing.StopGrace)
	if err != nil {
		return err.Error(), false, wasReady
	}
	return w.exitReason(exit.Code), exit.Code == 0, wasReady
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
