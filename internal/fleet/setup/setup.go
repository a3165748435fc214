// Package setup carries out the part of a plan that happens inside a sandbox:
// services, install, start and the terminals. The scripts belong to the sandbox's
// supervisor, so a server that restarts halfway picks up where it was.
package setup

import (
	"context"
	"slices"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// The names of the steps, as units and in reports.
const (
	Setup   = spec.SetupStep
	Install = spec.InstallStep
	Copy    = "copy"
	Start   = spec.StartStep
)

// readyTimeout is how long a service or a terminal has to pass its check.
const readyTimeout = 180 * time.Second

// Contents is what an instance was made with. Sandboxes store it.
type Contents struct {
	ImageEnv []string         `json:"image_env,omitempty"` // under the plan's variables
	Services []link.Unit      `json:"services,omitempty"`
	Build    *client.EnvBuild `json:"build,omitempty"`
	// Installed: its files are as install leaves them.
	Installed bool `json:"installed,omitempty"`
	// SetUp: they are as repo.setup leaves them.
	SetUp bool `json:"set_up,omitempty"`
}

// ServiceNames lists the services.
func (c Contents) ServiceNames() []string { return namesOf(c.Services) }

func namesOf(units []link.Unit) (names []string) {
	for _, unit := range units {
		names = append(names, unit.Name)
	}
	return names
}

// Identity is what a sandbox is told about itself.
type Identity struct {
	ID, Name string
	Dir      string // the checkout, or link.Workspace
	Contents
}

// Config is what the agent needs to run a plan. Each step gets stepTimeout.
func Config(who Identity, planned plan.Plan, stepTimeout time.Duration) link.Config {
	runtime := planned.Runtime
	config := link.Config{
		Hostname: who.Name,
		Dir:      who.Dir,
		Env:      slices.Concat(who.ImageEnv, runtime.Env.List(), []string{"HANGAR_SANDBOX=" + who.Name, "HANGAR_SANDBOX_ID=" + who.ID}),
		Ports:    runtime.DeclaredPorts(),
		Units:    slices.Concat(who.Services, Stacks(planned), Desktop(planned)),
	}
	if planned.Computer {
		config.Env, config.Ports = withDesktop(config.Env), append(config.Ports, link.ScreenPort)
	}
	install := runtime.Install.Value
	if who.Build != nil && who.Build.Reason != "" {
		config.Env = append(config.Env, "HANGAR_BUILD_NOTE="+who.Build.Reason)
	} else if who.Build != nil || who.Installed {
		install = "" // the build or a parent has done it
	}
	if who.SetUp {
		planned.Setup = ""
	}
	for _, step := range []link.Unit{{Name: Setup, Script: planned.Setup}, {Name: Install, Script: install}, {Name: Start, Script: runtime.Start.Value}} {
		if step.Script != "" {
			step.Kind, step.Timeout = link.Step, stepTimeout
			config.Units = append(config.Units, step)
		}
	}
	config.Units = append(config.Units, Terminals(runtime)...)
	return WithDocker(config, planned)
}

// Terminals returns the units of a runtime's terminals.
func Terminals(runtime spec.Runtime) (units []link.Unit) {
	for _, t := range runtime.Terminals {
		units = append(units, link.Unit{
			Name: t.Name, Kind: link.Terminal, Script: t.Command, Dir: t.Cwd, Env: t.Env.List(),
			Port: t.Port, Ready: t.Ready, Restart: t.RestartPolicy(), Manual: !t.Autostarts(),
		})
	}
	return units
}

// RunTerminal returns once a terminal or a service is ready, or else gives a *Failure.
// Without Again, one that has already begun is only waited for.
func (s Sequence) RunTerminal(ctx context.Context, conn *link.Conn, name string) error {
	if s.Plan.Runtime.Services[name].Compose != "" {
		return s.bringUp(ctx, conn, name, stackTimeout)
	}
	return s.bringUp(ctx, conn, name, readyTimeout)
}

func (s Sequence) bringUp(ctx context.Context, conn *link.Conn, name string, timeout time.Duration) error {
	if _, err := link.Launch.Do(ctx, conn, link.Launching{Names: []string{name}, Restart: s.Again}); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.reportOutput(ctx, conn, name)

	status, err := link.Await.Do(ctx, conn, link.Awaiting{Name: name, Timeout: timeout})
	if err != nil || status.Ready {
		return err
	}
	return &Failure{Unit: name, Reason: s.clip(status.Reason), Output: s.lastLines(ctx, conn, name)}
}

// Failure is a unit that did not become ready.
type Failure struct {
	Unit   string
	Reason string // "exited with status 1"
	Output string // its last lines
}

func (f *Failure) Error() string { return f.Unit + " " + f.Reason }
