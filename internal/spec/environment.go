package spec

import (
	"cmp"
	"reflect"
	"strings"
)

// HostBase is the base that stands for the server's own /usr.
const HostBase = "host"

// Environment describes a machine. A field of type any is one that nothing acts
// on yet: it holds what was written, as maps, lists and text, unchecked.
type Environment struct {
	Name        string    `json:"name" spec:"required,is=name" doc:"What --env and extends call it."`
	Description string    `json:"description,omitzero" spec:"is=prose" doc:"What it is for."`
	Extends     string    `json:"extends,omitzero" spec:"is=name" doc:"The environment that this one is laid over."`
	Base        string    `json:"base,omitzero" spec:"admin,is=base" doc:"The image to build on, oci:PATH, or host."`
	Image       string    `json:"image,omitzero" spec:"admin,is=base" doc:"An image that is used as it is."`
	Egress      Egress    `json:"egress,omitzero" spec:"admin" doc:"What a sandbox may reach."`
	Resources   Resources `json:"resources,omitzero" doc:"How much of the machine a sandbox may take."`
	Runtime

	Tools              any `json:"tools,omitzero"`
	Dependencies       any `json:"dependencies,omitzero"`
	Files              any `json:"files,omitzero"`
	Harnesses          any `json:"harnesses,omitzero"`
	DefaultHarness     any `json:"default_harness,omitzero"`
	Model              any `json:"model,omitzero"`
	Skills             any `json:"skills,omitzero"`
	SkillsRemove       any `json:"skills_remove,omitzero"`
	AgentConfig        any `json:"agent_config,omitzero"`
	Computer           any `json:"computer,omitzero"`
	Repo               any `json:"repo,omitzero" spec:"admin"`
	Credentials        any `json:"credentials,omitzero" spec:"admin"`
	CredentialMode     any `json:"credential_mode,omitzero" spec:"admin"`
	Secrets            any `json:"secrets,omitzero" spec:"admin"`
	BuildSecrets       any `json:"build_secrets,omitzero" spec:"admin"`
	MCP                any `json:"mcp,omitzero" spec:"admin"`
	ModelGateway       any `json:"model_gateway,omitzero" spec:"admin"`
	WarmPool           any `json:"warm_pool,omitzero" spec:"admin"`
	Sudo               any `json:"sudo,omitzero" spec:"admin"`
	Plugins            any `json:"plugins,omitzero" spec:"admin"`
	RuntimeClass       any `json:"runtime_class,omitzero" spec:"admin"`
	Heavy              any `json:"heavy,omitzero" spec:"admin"`
	Profile            any `json:"profile,omitzero" spec:"admin"`
	Execution          any `json:"execution,omitzero" spec:"admin"`
	Workspace          any `json:"workspace,omitzero" spec:"admin"`
	AllowNative        any `json:"allow_native,omitzero" spec:"admin"`
	PrivateNetwork     any `json:"private_network,omitzero" spec:"admin"`
	ExclusiveResources any `json:"exclusive_resources,omitzero" spec:"admin"`
	TestResources      any `json:"test_resources,omitzero" spec:"admin"`
	Verified           any `json:"verified,omitzero" spec:"admin"`
}

// ParseEnvironment reads a spec in YAML or JSON. The filename is for messages
// only, and the error is always [Problems].
func ParseEnvironment(filename string, data []byte) (*Environment, error) {
	environment := &Environment{}
	if problems := parse(filename, data, environment); problems != nil {
		return nil, problems
	}
	return environment, nil
}

// Fields names the top-level fields that the spec sets to something.
func (e *Environment) Fields() []string { return setFields(e, asks) }

// AdminFields names the fields that only an admin may write and that the spec sets, even to nothing.
func (e *Environment) AdminFields() []string {
	return setFields(e, func(f field, _ reflect.Value) bool { return f.admin })
}

// Root is the spec's image or else its base: a reference, oci:PATH, [HostBase],
// or "" if it names neither.
func (e *Environment) Root() string { return cmp.Or(e.Image, e.Base) }

func (e *Environment) check(at place) {
	e.Runtime.check(at)
	if e.Base != "" && e.Image != "" {
		at.in("image").reportf("Keep image to use it as it is, or base to build on it.", "cannot be set beside base")
	}
	if e.Image == HostBase {
		at.in("image").reportf("Write base: host.", "host is not an image")
	}
	if e.Base == HostBase && e.Tools != nil {
		at.in("tools").reportf("Install them on the server, or use a base such as ubuntu:24.04.", "the base host takes no tools")
	}
	if strings.Contains(e.Env["PATH"], "$") {
		at.in("env", "PATH").reportf("Write out every folder.", "values are not expanded")
	}
}

// Resources bound a sandbox. Zero is not set.
type Resources struct {
	CPUs     float64 `json:"cpus,omitzero" spec:"alias=cpu,min=0.01,max=1024" doc:"Processors. The default is 2."`
	MemoryGB float64 `json:"memory_gb,omitzero" spec:"min=0.01,max=65536" doc:"Memory in GiB. The default is 4."`
	MemoryMB int64   `json:"memory_mb,omitzero" spec:"min=10,max=67108864" doc:"Memory in MiB, in place of memory_gb."`
	Pids     int64   `json:"pids,omitzero" spec:"min=1,max=4194304" doc:"Processes and threads. The default is 4096."`
	DiskGB   float64 `json:"disk_gb,omitzero" spec:"min=0.01,max=1048576" doc:"What a sandbox may write, in GiB."`
}

// CPULimit is the number of processors, by default 2.
func (r Resources) CPULimit() float64 { return cmp.Or(r.CPUs, 2) }

// MemoryBytes is the memory limit, by default 4 GiB.
func (r Resources) MemoryBytes() int64 {
	return cmp.Or(r.MemoryMB<<20, int64(r.MemoryGB*(1<<30)), 4<<30)
}

// PidLimit is the number of processes and threads, by default 4096.
func (r Resources) PidLimit() int64 { return cmp.Or(r.Pids, 4096) }

// DiskBytes is the disk limit, or 0 if the spec sets none.
func (r Resources) DiskBytes() int64 { return int64(r.DiskGB * (1 << 30)) }

func (r Resources) check(at place) {
	if r.MemoryGB != 0 && r.MemoryMB != 0 {
		at.in("memory_mb").reportf("Keep one of them.", "cannot be set beside memory_gb")
	}
}
