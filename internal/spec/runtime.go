package spec

import (
	"maps"
	"reflect"
	"slices"
)

// Runtime is what a repo's file and an environment spec both may say: how to
// install, start and check a checkout. A nil list or map is not set; an empty
// one is set to nothing.
type Runtime struct {
	Install       Opt[string]        `json:"install,omitzero" doc:"Shell script that installs dependencies. It runs in the checkout, with no standard input, when the repo is built." see:"builds.md"`
	Start         Opt[string]        `json:"start,omitzero" doc:"Shell script that runs once, after install, when the services answer and before the terminals."`
	Terminals     []Terminal         `json:"terminals,omitzero" spec:"most=16" doc:"Processes to keep running, such as a dev server." see:"supervisor.md"`
	Services      map[string]Service `json:"services,omitzero" spec:"most=8,key=label" doc:"Databases and the like, each reached at its name." see:"services.md"`
	Ports         []Port             `json:"ports,omitzero" spec:"most=16" doc:"Ports that the sandbox's owner may open. Each has a preview, and sb forward uses them by default." see:"previews.md"`
	Env           Variables          `json:"env,omitzero" spec:"key=variable" doc:"Plain variables for every step. Values are not expanded." see:"repo-file.md#variables"`
	Verify        Opt[string]        `json:"verify,omitzero" doc:"Shell script that proves a change. sb verify runs it."`
	VerifyReports []string           `json:"verify_reports,omitzero" spec:"is=glob" doc:"Globs of the JUnit files that verify writes." see:"delivery.md#junit-reports"`
	Lockfiles     []string           `json:"lockfiles,omitzero" spec:"is=glob" doc:"Globs of more files whose change means a rebuild." see:"builds.md#when-a-repo-is-rebuilt"`
	Mocks         []Mock             `json:"mocks,omitzero" doc:"Stand-ins that the setup uses, for the reader only."`
	Snapshot      Opt[bool]          `json:"snapshot,omitzero" doc:"With false, start and the terminals never come from a snapshot, so no two sandboxes share their random state." see:"snapshots.md"`
}

// Over returns base with each field that r sets replaced whole. The result
// shares its lists and maps with r and base.
func (r Runtime) Over(base Runtime) Runtime {
	from, to := reflect.ValueOf(r), reflect.ValueOf(&base).Elem()
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
	return base
}

// DeclaredPorts lists, once each, the ports of ports, terminals and services.
func (r Runtime) DeclaredPorts() []uint16 {
	var ports []uint16
	add := func(port uint16) {
		if port != 0 && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	for _, port := range r.Ports {
		add(port.Port)
	}
	for _, terminal := range r.Terminals {
		add(terminal.Port)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Services)) {
		add(r.Services[name].Port)
	}
	return ports
}

// The scripts of set-up, whose logs lie beside those of terminals and services.
const (
	SetupStep   = "repo.setup"
	InstallStep = "install"
	StartStep   = "start"
)

// Steps lists those in the order in which they run.
var Steps = []string{SetupStep, InstallStep, StartStep}

func (r Runtime) check(at place) {
	names := map[string]place{}
	for i, terminal := range r.Terminals {
		here := at.in("terminals", i, "name")
		_, isService := r.Services[terminal.Name]
		switch first, taken := names[terminal.Name]; {
		case terminal.Name == "":
		case slices.Contains(Steps, terminal.Name):
			here.reportf("Choose another name, such as web.", "%q is the name of a step", terminal.Name)
		case taken:
			here.reportf("Give each terminal its own name.", "the terminal on line %d is also named %q", first.node.Line, terminal.Name)
		case isService:
			here.reportf("Rename one of them.", "a service is also named %q", terminal.Name)
		default:
			names[terminal.Name] = here
		}
	}
	for _, step := range Steps {
		if _, taken := r.Services[step]; taken {
			at.in("services", step).reportf("Choose another name, such as db.", "%q is the name of a step", step)
		}
	}
	ports := map[uint16]place{}
	for i, port := range r.Ports {
		here := at.in("ports", i)
		if first, taken := ports[port.Port]; taken && port.Port != 0 {
			here.reportf("Remove one of them.", "port %d is already listed on line %d", port.Port, first.node.Line)
			continue
		}
		ports[port.Port] = here
	}
}

// Variables are environment variables by name.
type Variables map[string]string

// List returns them as NAME=value, sorted by name.
func (v Variables) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		list = append(list, name+"="+v[name])
	}
	return list
}

// Terminal is a process that the supervisor keeps running.
type Terminal struct {
	Name      string    `json:"name" spec:"required,is=name" doc:"Its name in hangar-agent svc: up to 63 letters, digits, dots, - and _. Not repo.setup, install, start, or the name of another terminal or a service."`
	Command   string    `json:"command" spec:"required" doc:"Shell script that stays in the foreground."`
	Cwd       string    `json:"cwd,omitzero" spec:"is=path" doc:"The folder in the checkout where it runs, such as apps/web. The default is the top."`
	Env       Variables `json:"env,omitzero" spec:"key=variable" doc:"Variables for this terminal alone."`
	Port      uint16    `json:"port,omitzero" spec:"min=1,max=65535" doc:"It is ready when this port accepts a connection."`
	Ready     string    `json:"ready,omitzero" doc:"It is ready when this command exits 0. With port, both must pass."`
	Autostart Opt[bool] `json:"autostart,omitzero" doc:"With false, it waits for hangar-agent svc start NAME. The default is true."`
	Restart   string    `json:"restart,omitzero" spec:"oneof=always|on-failure|never" doc:"When to start it again after it exits. The default is always."`
}

// Autostarts says whether the terminal starts with its sandbox.
func (t Terminal) Autostarts() bool { return t.Autostart.Or(true) }

// RestartPolicy is always, on-failure or never.
func (t Terminal) RestartPolicy() string {
	if t.Restart == "" {
		return "always"
	}
	return t.Restart
}

// Service is an image that runs beside the sandbox, or a Compose stack in it.
type Service struct {
	Image    string            `json:"image,omitzero" spec:"is=image" doc:"The image to run, as docker pull takes it, such as postgres:17. A service needs this or compose."`
	Compose  string            `json:"compose,omitzero" spec:"short,is=compose" doc:"A Compose file in the checkout, for the heavy tier." see:"docker-in-a-sandbox.md#stacks"`
	Port     uint16            `json:"port,omitzero" spec:"min=1,max=65535" doc:"The port on which it answers. The default comes from the image." see:"services.md#ports"`
	Ready    string            `json:"ready,omitzero" doc:"It is ready when this command exits 0."`
	Env      Variables         `json:"env,omitzero" spec:"key=setting" doc:"Added to the image's variables. It gets none of the sandbox's."`
	Command  []string          `json:"command,omitzero" spec:"words" doc:"Replaces the image's entry point and its arguments. One that starts with a flag or with the image's own program, as in postgres -c fsync=off, keeps the entry point."`
	Args     []string          `json:"args,omitzero" spec:"words" doc:"Replaces what follows the image's entry point."`
	Volumes  []string          `json:"volumes,omitzero" spec:"is=absolute" doc:"Absolute paths that become empty folders, which it may write."`
	Files    map[string]string `json:"files,omitzero" spec:"key=absolute,is=path" doc:"Path in the service: file or folder in the checkout. Each is copied before every start of the service."`
	CPUs     float64           `json:"cpus,omitzero" spec:"min=0.01,max=1024" doc:"Its processors, on top of the sandbox's. The default is 0.5."`
	MemoryGB float64           `json:"memory_gb,omitzero" spec:"min=0.01,max=65536" doc:"Its memory in GiB, on top of the sandbox's. The default is 0.5."`
}

func (s Service) check(at place) {
	switch {
	case at.has("compose"):
		for _, name := range []string{"image", "command", "args", "volumes", "files", "cpus", "memory_gb"} {
			if at.has(name) {
				at.in(name).reportf("Say it in the Compose file, or remove compose.", "cannot be set beside compose")
			}
		}
	case s.Compose == "" && !at.has("image"):
		at.reportf("Add a line such as image: postgres:17.", "needs image or compose")
	}
}

// Port is a port that the sandbox's owner may open.
type Port struct {
	Port uint16 `json:"port" spec:"required,short,min=1,max=65535" doc:"The port in the sandbox."`
	Name string `json:"name,omitzero" spec:"is=line" doc:"What to call it."`
}

// Mock tells the reader of a stand-in for something that a sandbox cannot have.
type Mock struct {
	What string `json:"what" spec:"required" doc:"What is replaced."`
	How  string `json:"how,omitzero" doc:"What stands in for it."`
	Why  string `json:"why,omitzero" doc:"Why the real one is not used."`
}
