package docker

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

const (
	// linkSocket is abstract, so the workload can neither remove nor replace it.
	linkSocket = "@hangar-link"
	hostname   = "sandbox"
	defaultShm = 2 << 30 // with no limit on memory
	maxFiles   = 1 << 20

	// The limit on processes counts threads, and hangar's own too.
	agentThreads  = 12
	bridgeThreads = 8
)

// gVisorAgentCapabilities hold inside gVisor only. Commands get none.
var gVisorAgentCapabilities = []string{"KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"}

// describe returns all of a container but its name, image and labels.
func describe(spec provider.Spec, on host) client.ContainerCreateOptions {
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(spec.Key)))
	config := &container.Config{
		Entrypoint: []string{link.AgentPath},
		Cmd:        []string{"init", "--listen", linkSocket, "--key", key},
		User:       fmt.Sprintf("%d:%[1]d", link.UID),
		Env:        []string{"GOMAXPROCS=2"}, // so few threads do, however large the machine
		Hostname:   hostname,
		StopSignal: "SIGKILL", // the agent heeds no other, and the engine would wait for it
	}
	machine := &container.HostConfig{
		Runtime:     on.runtime,
		CapDrop:     []string{"ALL"},
		SecurityOpt: []string{"no-new-privileges"},
		Init:        new(false), // only the first process is shielded from signals
		IpcMode:     container.IPCModePrivate,
		ShmSize:     defaultShm,
		LogConfig:   container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "1m", "max-file": "2"}},

		NetworkMode: "none",
		// The engine writes resolv.conf and hosts, and would copy its own machine's settings.
		DNS: []netip.Addr{netip.MustParseAddr("127.0.0.1")}, DNSSearch: []string{"."}, DNSOptions: []string{"ndots:1"},
		ExtraHosts: []string{hostname + ":127.0.0.1"},
		Sysctls:    map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"},
	}
	switch {
	case spec.AsRoot:
		config.User, config.Cmd, machine.CapDrop = "0:0", append(config.Cmd, "--allow-root"), nil
	case on.isGVisor():
		// gVisor, unlike Linux, lets a process kill the first one if they have the same user.
		config.User, machine.CapAdd = "0:0", gVisorAgentCapabilities
	}
	limit(machine, spec.Resources, on)
	if machine.PidsLimit != nil {
		config.Cmd = append(config.Cmd, fmt.Sprint("--threads=", agentThreads))
	}
	return client.ContainerCreateOptions{Config: config, HostConfig: machine}
}

// limit sets what the engine can hold. Check warns of the rest.
func limit(machine *container.HostConfig, to provider.Resources, on host) {
	if to.MemoryBytes > 0 {
		machine.ShmSize = to.MemoryBytes / 2
	}
	if on.MemoryLimit {
		machine.Memory, machine.MemorySwap = to.MemoryBytes, to.MemoryBytes // the second counts both
	}
	if on.CPUCfsQuota {
		machine.NanoCPUs = int64(min(to.CPUs, float64(on.NCPU)) * 1e9) // the engine refuses more than it has
	}
	if to.DiskBytes > 0 && on.limitsDisk() {
		machine.StorageOpt = map[string]string{"size": fmt.Sprint(to.DiskBytes)}
	}
	processes := int64(to.Processes)
	switch {
	case on.isGVisor():
		// A cgroup would count gVisor's own threads, and end the sandbox at the limit.
		// These two count within the sandbox, where under runc they count across the machine.
		machine.Ulimits = []*container.Ulimit{{Name: "nofile", Soft: maxFiles, Hard: maxFiles}}
		if processes > 0 {
			machine.Ulimits = append(machine.Ulimits, &container.Ulimit{Name: "nproc", Soft: processes, Hard: processes})
		}
	case on.PidsLimit && processes > 0:
		machine.PidsLimit = new(processes + agentThreads + bridgeThreads)
	}
}
