package link

import "time"

// Version is the protocol's version. Running sandboxes outlive upgrades, so
// calls and fields are only ever added, and each addition raises it.
const Version = 7

// What every sandbox has, on every provider. A [Layout] may move the paths.
const (
	User      = "agent"
	UID       = 1000 // and its group
	Home      = "/home/agent"
	Workspace = "/workspace"
	AgentPath = "/opt/hangar/bin/hangar-agent"
	// ExtraCAPath holds the authorities that the server adds, if it adds any.
	ExtraCAPath = "/opt/hangar/extra-ca.crt"
)

// Calls that the agent answers.
const (
	// Hello is the first call on a link.
	Hello Call[Greeting, Greeting] = "hello"
	// Configure gives the sandbox its identity. Repeating it changes variables
	// for later commands and leaves units that have started alone.
	Configure Call[Config, None] = "configure"
	// Exec runs a command. The stream carries its input and output, takes Signal
	// and Resize notices, and ends with an Exit notice. Closing it hangs up.
	Exec Call[Command, None] = "exec"
	// Dial connects the stream to a TCP port on the sandbox's loopback, IPv4 or IPv6.
	Dial Call[Port, None] = "dial"
	// DialSocket connects the stream to a unix socket, with the user's rights.
	DialSocket Call[Socket, None] = "dial-socket"
	// Launch starts units and returns at once.
	Launch Call[Launching, None] = "launch"
	// Await returns a unit's status once it is ready, has ended for good, keeps
	// exiting before it is ready, or the time is up.
	Await Call[Awaiting, UnitStatus] = "await"
	// Units lists every unit, in the order declared.
	Units Call[None, []UnitStatus] = "units"
	// Recheck is Units after each service and terminal that was ready has had its
	// check again, as is due after a restore. One that fails is reported as not ready.
	Recheck Call[None, []UnitStatus] = "recheck"
	// Log streams the end of a unit's log.
	Log Call[Tailing, None] = "log"
)

// Calls that the server answers. A refusal's text is fit to show in the sandbox.
const (
	// Lookup asks on which ports a host name may be reached.
	Lookup Call[Host, []uint16] = "lookup"
	// Egress connects the stream to a host outside.
	Egress Call[Destination, None] = "egress"
	// Review returns a sentence for each thing that the repo's file now asks for and this sandbox lacks.
	Review Call[RepoFile, []string] = "review"
)

// Unreachable begins an error of [Egress] that is no refusal: the host is
// allowed, and did not answer.
const Unreachable = "hangar allows "

// Greeting is what each end says of itself.
type Greeting struct {
	Version int `json:"version"`
	// Lease is the server's. Outbound traffic takes the link with the highest.
	Lease int64 `json:"lease,omitempty"`
	// Layout is the agent's.
	Layout Layout `json:"layout,omitzero"`
}

// Config is all that makes a sandbox a particular one.
type Config struct {
	// Instance differs each time that the processes are restored from a snapshot, as in a fork. That ends a session.
	Instance string `json:"instance,omitempty"`
	Hostname string `json:"hostname"`
	// Env is every command's environment, as NAME=value; later entries win. The
	// agent adds the proxy variables and what the user's ~/.profile sets.
	Env []string `json:"env"`
	// Secrets names those of Env's variables whose values no unit's log may keep.
	Secrets []string `json:"secrets,omitempty"`
	// Dir is where commands and units start: the checkout, or Workspace.
	Dir   string   `json:"dir"`
	Units []Unit   `json:"units,omitempty"`
	Ports []uint16 `json:"ports,omitempty"` // declared: the relay takes one only where an app can share it
	// Docker: it will run containers, for which the relay must listen too.
	Docker bool `json:"docker,omitempty"`
}

// RepoFile is the text of the repo's file, as the checkout has it now.
type RepoFile struct {
	Content []byte `json:"content"`
}

// Port is a TCP port in the sandbox.
type Port struct {
	Port uint16 `json:"port"`
}

// Socket is a unix socket in the sandbox.
type Socket struct {
	Path string `json:"path"` // absolute
}

// Host is a DNS name outside the sandbox.
type Host struct {
	Host string `json:"host"`
}

// Destination is a name or address outside the sandbox, and a TCP port.
type Destination struct {
	Host string `json:"host"`
	Port uint16 `json:"port"`
}

// UnitKind tells what runs to an end from what is kept running.
type UnitKind string

// The kinds of unit.
const (
	// Step runs once, and is ready when it has exited 0. What it left in the
	// background lives on.
	Step UnitKind = "step"
	// Terminal is kept running, and is ready when its check passes.
	Terminal UnitKind = "terminal"
	// Service is a terminal that waits for no step, and fails at once if it exits before it has
	// been ready. It runs in a container of its own, or is the Docker engine or a stack on that.
	Service UnitKind = "service"
	// Desktop is a terminal of hangar's own, which is left out where all terminals are restarted.
	Desktop UnitKind = "desktop"
)

// Unit is a script that the supervisor owns, so that it outlives any link.
type Unit struct {
	Name   string   `json:"name"`
	Kind   UnitKind `json:"kind"`
	Script string   `json:"script"`
	Dir    string   `json:"dir,omitempty"` // relative to Config.Dir
	Env    []string `json:"env,omitempty"`

	Timeout time.Duration `json:"timeout,omitempty"` // steps: killed, and failed, after this

	Port    uint16 `json:"port,omitempty"`    // terminals: ready when it accepts a connection
	Ready   string `json:"ready,omitempty"`   // terminals: ready when this script exits 0
	Restart string `json:"restart,omitempty"` // terminals: always, on-failure or never
	Manual  bool   `json:"manual,omitempty"`  // terminals: stopped until someone starts it

	// Program takes the place of Script and Dir for a service, whose Env is all that it gets.
	Program *Program `json:"program,omitempty"`
	// Compose takes the place of Script. It is a Compose file, relative to Dir, that Env is filled into.
	Compose string `json:"compose,omitempty"`
	// Root runs a service's Script as root, which only the server can ask for.
	Root bool `json:"root,omitempty"`
}

// Program is what runs in a service's container.
type Program struct {
	Args       []string `json:"args"`
	Dir        string   `json:"dir"`                   // absolute
	StopSignal string   `json:"stop_signal,omitempty"` // as an image names it; SIGTERM by default
	// Ports answer on the sandbox's loopback too. They include the unit's Port.
	Ports []uint16 `json:"ports,omitempty"`
	// Protocol, if set, is what the unit's Port must answer in for it to be ready.
	Protocol Protocol `json:"protocol,omitempty"`
	// Rehearses: while it makes its data, a server that will soon stop answers at 127.0.0.1 alone.
	Rehearses bool `json:"rehearses,omitempty"`
	// Files are paths in the checkout, of files or folders. Before each start, the one
	// at index i is copied to ServiceFiles/i in the container.
	Files []string `json:"files,omitempty"`
}

// ServiceFiles is a folder in a service's container that its user may write.
const ServiceFiles = "/opt/hangar/files"

// Protocol is one that the agent speaks well enough to tell that a server is ready.
type Protocol string

// The protocols.
const (
	Postgres Protocol = "postgres"
	Redis    Protocol = "redis"
	MySQL    Protocol = "mysql"
)

// UnitState is where a unit is in its life.
type UnitState string

// The states of a unit.
const (
	Pending    UnitState = "pending" // waits for the steps before it
	Running    UnitState = "running"
	Restarting UnitState = "restarting" // exited, and waits out its back-off
	Stopped    UnitState = "stopped"
	Exited     UnitState = "exited" // with status 0, and is not restarted
	Failed     UnitState = "failed"
)

// UnitStatus is also what `hangar-agent svc status --json` prints.
type UnitStatus struct {
	Name     string    `json:"name"`
	Kind     UnitKind  `json:"kind"`
	State    UnitState `json:"state"`
	Ready    bool      `json:"ready"`
	PID      int       `json:"pid"`
	Restarts int       `json:"restarts"`
	Port     uint16    `json:"port"`
	Log      string    `json:"log"`
	// Reason says why it is not ready: "exited with status 1".
	Reason string `json:"reason,omitempty"`
}

// Launching names units to start. Without Restart, one that has ever been
// started is left alone, so that a server can repeat the call after a crash.
// With it, the reply waits until the old processes are gone.
type Launching struct {
	Names   []string `json:"names"`
	Restart bool     `json:"restart,omitempty"`
}

// Awaiting names a unit to wait for. With no Timeout the wait has no limit.
type Awaiting struct {
	Name    string        `json:"name"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Tailing asks for a unit's last lines and, with Follow, for all later ones.
type Tailing struct {
	Name   string `json:"name"`
	Lines  int    `json:"lines"`
	Follow bool   `json:"follow,omitempty"`
}
