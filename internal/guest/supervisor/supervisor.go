// Package supervisor owns a sandbox's units: steps, which run once, and terminals
// and services, which are kept running. They belong to no link and outlive any.
package supervisor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/logfile"
	"github.com/hangar/hangar/internal/guest/shell"
	"github.com/hangar/hangar/internal/guest/sidecar"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/monitor"
	"github.com/hangar/hangar/internal/redact"
)

const (
	logLimit = 10_000_000
	maxAdded = 32
)

// Timing is the supervisor's patience.
type Timing struct {
	FirstBackoff time.Duration // doubles with each quick exit
	MaxBackoff   time.Duration
	QuickExit    time.Duration // a terminal that ran for longer starts with a clean record
	Settle       time.Duration // a terminal with no check is ready after this
	Steady       time.Duration // a terminal's port must still be open after this
	CheckLimit   time.Duration // for one run of a ready script
	StopGrace    time.Duration // between SIGTERM and SIGKILL
	Container    time.Duration // for a service's container to answer
	Recheck      time.Duration // a check that fails after a restore is tried again for this long
}

// DefaultTiming is what the manual promises.
var DefaultTiming = Timing{
	FirstBackoff: 500 * time.Millisecond,
	MaxBackoff:   time.Minute,
	QuickExit:    10 * time.Second,
	Settle:       300 * time.Millisecond,
	Steady:       30 * time.Millisecond,
	CheckLimit:   30 * time.Second,
	StopGrace:    5 * time.Second,
	Container:    time.Minute,
	Recheck:      2 * time.Second,
}

// Supervisor is safe for concurrent use.
type Supervisor struct {
	user       account.Account
	shell      *shell.Shell
	containers sidecar.Containers
	timing     Timing

	// control is held through each declaration, start and stop. Take it before mu.
	control  sync.Mutex
	secrets  []string                        // guarded by control
	redactor atomic.Pointer[redact.Redactor] // of those; nil while there are none

	mu    monitor.Mutex // guards the list, and each unit's declared, status and probe
	units []*unit       // changing it takes control too
}

type unit struct {
	declared link.Unit // what its next start goes by; its name and kind never change
	added    bool      // in the sandbox, not by the server
	log      *logfile.Log

	run          *run // nil when stopped; guarded by control
	touched      bool // it was started or stopped at some time; guarded by control
	status       link.UnitStatus
	unreadyExits int
	probe        *probe // of its latest program
}

// New returns a supervisor with no units.
func New(user account.Account, shell *shell.Shell, containers sidecar.Containers, timing Timing) *Supervisor {
	return &Supervisor{user: user, shell: shell, containers: containers, timing: timing}
}

// Declare replaces the server's list of units. One that has been started goes on
// as it is, and follows its new declaration from its next start.
func (s *Supervisor) Declare(specs []link.Unit) error {
	s.control.Lock()
	defer s.control.Unlock()
	var units []*unit
	for _, spec := range specs {
		if err := validate(spec); err != nil {
			return err
		}
		if named(units, spec.Name) != nil {
			return fmt.Errorf("two processes are named %q", spec.Name)
		}
		u := named(s.units, spec.Name)
		if u == nil || !u.touched {
			u = s.newUnit(spec)
		}
		units = append(units, u)
	}
	for _, u := range s.units {
		if u.touched && !slices.Contains(units, u) {
			units = append(units, u)
		}
	}
	s.mu.Change(func() {
		s.units = units
		for i, spec := range specs {
			if u := units[i]; !u.added && u.status.Kind == spec.Kind {
				u.declared = spec
			}
		}
	})
	return nil
}

// Add starts a new terminal, or gives a new command to one that Add made and
// that is not running.
func (s *Supervisor) Add(spec link.Unit) error {
	spec.Kind, spec.Program, spec.Root = link.Terminal, nil, false
	if err := validate(spec); err != nil {
		return err
	}
	s.control.Lock()
	defer s.control.Unlock()
	u := named(s.units, spec.Name)
	switch {
	case u == nil:
		if len(slices.DeleteFunc(slices.Clone(s.units), func(u *unit) bool { return !u.added })) == maxAdded {
			return fmt.Errorf("%d processes have been added, which is the limit; stop one and use its name again", maxAdded)
		}
		u = s.newUnit(spec)
		u.added = true
		s.mu.Change(func() { s.units = append(s.units, u) })
	case !u.added:
		return fmt.Errorf("%q is declared by the environment; choose another name", spec.Name)
	case s.active(u):
		return fmt.Errorf("%q is running; choose another name, or run `hangar-agent svc stop %s` first", spec.Name, spec.Name)
	default:
		s.halt([]*unit{u}, link.Stopped)
		s.mu.Change(func() { u.declared, u.status.Port = spec, spec.Port })
	}
	s.begin(u, nil)
	return nil
}

// IsName reports whether text is safe as the name of a file or a host. A regexp
// would be compiled at every start of the agent, which is slow under gVisor.
func IsName(text string) bool {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return len(text) <= 64 && strings.IndexAny(text, first) == 0 && strings.Trim(text, first+".-") == ""
}

func validate(spec link.Unit) error {
	switch {
	case !IsName(spec.Name):
		return fmt.Errorf("%.80q cannot name a process: use up to 64 letters, digits, dots, dashes and underscores", spec.Name)
	case !slices.Contains([]link.UnitKind{link.Step, link.Terminal, link.Service, link.Desktop}, spec.Kind):
		return fmt.Errorf("%s is of the unknown kind %q", spec.Name, spec.Kind)
	case spec.Kind == link.Service && spec.Program == nil && spec.Compose == "" && !spec.Root:
		return fmt.Errorf("the service %s has no program", spec.Name)
	case !slices.Contains([]string{"", "always", "on-failure", "never"}, spec.Restart):
		return fmt.Errorf("%s has the unknown restart policy %q", spec.Name, spec.Restart)
	}
	return nil
}

func (s *Supervisor) newUnit(spec link.Unit) *unit {
	log := logfile.New(s.user, filepath.Join(s.user.Home, ".hangar/svc/logs", spec.Name+".log"), logLimit)
	log.Mask(s.redactor.Load())
	u := &unit{declared: spec, log: log, status: link.UnitStatus{
		Name: spec.Name, Kind: spec.Kind, Port: spec.Port, Log: log.Path(),
		State: link.Pending, Reason: "has not been started yet",
	}}
	if spec.Manual {
		u.status.State, u.status.Reason = link.Stopped, "starts only when asked to"
	}
	return u
}

func named(units []*unit, name string) *unit {
	if i := slices.IndexFunc(units, func(u *unit) bool { return u.status.Name == name }); i >= 0 {
		return units[i]
	}
	return nil
}

// UnknownError says that no unit has a name.
type UnknownError string

func (e UnknownError) Error() string { return string(e) }

// find returns the named unit. The caller holds mu or control.
func (s *Supervisor) find(name string) (*unit, error) {
	if u := named(s.units, name); u != nil {
		return u, nil
	}
	var names []string
	for _, u := range s.units {
		names = append(names, u.status.Name)
	}
	return nil, UnknownError(fmt.Sprintf("no process is named %.80q; this sandbox has %s", name, cmp.Or(strings.Join(names, ", "), "none")))
}
