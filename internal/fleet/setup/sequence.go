package setup

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// Work is one step's, and can be repeated.
type Work func(context.Context, *link.Conn) error

// Sequence is the order of set-up, for a sandbox that is configured and has its checkout.
type Sequence struct {
	Plan plan.Plan
	Contents
	// Again runs anew what has already begun.
	Again bool
	// Copy, if set, places the files that come between install and start.
	Copy Work
	// Mask, if set, hides secrets in what is shown of a script's output.
	Mask func(string) string
	// Step runs work under a name, and reports whether it passed. Calls overlap.
	Step func(name string, work Work) bool
}

// StepOf names the step that brings up a service or a terminal.
func StepOf(kind link.UnitKind, name string) string { return string(kind) + ":" + name }

// IsStep reports whether a step of that name would be one of a Sequence.
func IsStep(name string) bool {
	return name == Copy || slices.Contains(spec.Steps, name) || strings.Contains(name, ":")
}

// RunServices is as much of Run as depends on no script.
func (s Sequence) RunServices() {
	s.begin(link.Service, append(s.ServiceNames(), namesOf(Engine(s.Plan))...))()
}

// Run goes as far as it can. Services and the desktop boot beside install, and all else is in order:
// the Docker engine comes before any script, and stacks, which may need what install and copy leave, just before start.
// scripted is called once no script is left to run, while the terminals come up.
func (s Sequence) Run(scripted func()) {
	runtime := s.Plan.Runtime
	services := s.begin(link.Service, s.ServiceNames())
	desktop := s.begin(link.Desktop, namesOf(Desktop(s.Plan)))
	prepared := s.begin(link.Service, namesOf(Engine(s.Plan)))() &&
		(s.SetUp || s.script(Setup, s.Plan.Setup)) && (s.Installed || s.script(Install, runtime.Install.Value)) && (s.Copy == nil || s.Step(Copy, s.Copy))
	desktop() // start may need it, but also may not
	var names []string
	if services() && prepared && s.begin(link.Service, namesOf(Stacks(s.Plan)))() && s.script(Start, runtime.Start.Value) {
		for _, t := range runtime.Terminals {
			if t.Autostarts() {
				names = append(names, t.Name)
			}
		}
	}
	terminals := s.begin(link.Terminal, names)
	scripted()
	terminals()
}

func (s Sequence) script(name, text string) bool {
	return text == "" || s.Step(name, func(ctx context.Context, conn *link.Conn) error { return s.bringUp(ctx, conn, name, 0) })
}

// begin brings units up side by side. wait reports whether all became ready.
func (s Sequence) begin(kind link.UnitKind, names []string) (wait func() bool) {
	var all sync.WaitGroup
	var failed atomic.Bool
	for _, name := range names {
		all.Go(func() {
			if !s.Step(StepOf(kind, name), func(ctx context.Context, conn *link.Conn) error { return s.RunTerminal(ctx, conn, name) }) {
				failed.Store(true)
			}
		})
	}
	return func() bool {
		all.Wait()
		return !failed.Load()
	}
}
