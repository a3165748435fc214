package local

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

const (
	linkMount  = "/run/hangar-link"
	linkSocket = "socket"
	maxFiles   = 1 << 20
	defaultShm = 2 << 30 // with no limit on memory

	minServiceShm   = 1 << 30
	serviceHeadroom = 512 // processes, for a service that has no limit of its own
)

// agentCapabilities hold inside gVisor only.
var agentCapabilities = []string{
	"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_KILL", "CAP_NET_BIND_SERVICE",
	"CAP_SETGID", "CAP_SETUID", "CAP_SYS_ADMIN", "CAP_SYS_PTRACE",
}

// serviceAgentCapabilities start and stop a service, which gets none. Its container's first process
// is root because commands see it, and gVisor would let them kill one of their own user.
var serviceAgentCapabilities = []string{"CAP_KILL", "CAP_SETGID", "CAP_SETUID"}

// builderCapabilities are what else package managers expect of root.
var builderCapabilities = []string{"CAP_AUDIT_WRITE", "CAP_FSETID", "CAP_MKNOD", "CAP_SETFCAP", "CAP_SETPCAP", "CAP_SYS_CHROOT"}

// privateUsr is what /usr holds besides programs: local settings and source code.
var privateUsr = []string{"/usr/local/etc", "/usr/src"}

// layOut describes a sandbox's containers. A mount's source is relative to its container's folder.
func (p *Provider) layOut(spec provider.Spec) layout {
	l := layout{Resources: withServices(spec), HostUsr: spec.Root.HostUsr, Sudo: spec.Sudo}
	if l.HostUsr {
		l.Hidden = p.hiddenUsr()
	}
	l.Containers = []container{sandboxContainer(spec, l)}
	for _, service := range spec.Services {
		l.Containers = append(l.Containers, serviceContainer(service, l.Resources))
	}
	return l
}

// withServices adds the services' resources to those of the sandbox's that have a limit. Each has a disk of its own.
func withServices(spec provider.Spec) provider.Resources {
	total := spec.Resources
	for _, service := range spec.Services {
		if total.CPUs > 0 {
			total.CPUs += service.Resources.CPUs
		}
		if total.MemoryBytes > 0 {
			total.MemoryBytes += service.Resources.MemoryBytes
		}
		if total.Processes > 0 {
			total.Processes += service.Resources.Processes
		}
	}
	return total
}

func sandboxContainer(spec provider.Spec, l layout) container {
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(spec.Key)))
	args := []string{"init", "--dial", path.Join(linkMount, linkSocket), "--key", key}
	capabilities := agentCapabilities
	if spec.AsRoot {
		capabilities, args = slices.Concat(capabilities, builderCapabilities), append(args, "--allow-root")
	} else if spec.Sudo {
		capabilities, args = slices.Concat(capabilities, builderCapabilities), append(args, "--bound-root")
	}
	for _, service := range spec.Services {
		args = append(args, "--service", service.Name+"="+serviceAddress(service))
	}
	var c container
	c.configure(args, capabilities, l.Resources, cmp.Or(spec.Resources.MemoryBytes/2, defaultShm))
	c.Config.Process.NoNewPrivileges = !spec.Sudo // a service keeps its own
	mounts := []specs.Mount{readOnly(linkFolder, linkMount)}
	if spec.Root.Build != nil {
		for _, folder := range buildFolders {
			// The overlay that runsc puts over each takes the writes.
			mounts = append(mounts, specs.Mount{Source: buildFile(folder), Destination: folder, Type: "erofs"})
		}
	}
	for _, pack := range spec.Root.Packs {
		mounts = append(mounts, packMount(pack))
	}
	if l.HostUsr {
		mounts = append(mounts, readOnly("/usr", "/usr"))
	}
	for _, folder := range l.Hidden {
		mounts = append(mounts, readOnly(emptyFolder, folder))
	}
	c.Config.Mounts = append(c.Config.Mounts, mounts...)
	return c
}

func serviceAddress(service provider.Service) string { return "@hangar-service/" + service.Name }

func serviceContainer(service provider.Service, total provider.Resources) container {
	limits := provider.Resources{DiskBytes: cmp.Or(service.Resources.DiskBytes, total.DiskBytes)}
	if total.Processes > 0 {
		// gVisor counts a user's processes across containers. A service can still fork once commands cannot.
		limits.Processes = total.Processes + cmp.Or(service.Resources.Processes, serviceHeadroom)
	}
	c := container{Service: service.Name}
	c.configure([]string{"service", "--listen", serviceAddress(service)}, serviceAgentCapabilities, limits, max(minServiceShm, service.Resources.MemoryBytes))
	empty := path.Join("..", emptyFolder)
	c.Config.Root.Path = empty
	// runsc cannot put an overlay on disk for a container that has no bind mount.
	c.Config.Mounts = append(c.Config.Mounts, readOnly(empty, "/run/hangar-empty"))
	c.Config.Linux.Namespaces = []specs.LinuxNamespace{{Type: specs.PIDNamespace}}
	maps.Copy(c.Config.Annotations, map[string]string{
		"io.kubernetes.cri.container-type": "container",
		"io.kubernetes.cri.container-name": c.id(),
		"io.kubernetes.cri.sandbox-id":     mainContainer,
	})
	return c
}

// configure sets what all containers have in common. args are the agent's.
func (c *container) configure(args, capabilities []string, limits provider.Resources, shmBytes int64) {
	c.Config = specs.Spec{
		Version:  specs.Version,
		Hostname: "sandbox",
		Root:     &specs.Root{Path: emptyFolder},
		Annotations: map[string]string{
			"dev.gvisor.spec.rootfs.type":    "erofs",
			"dev.gvisor.spec.rootfs.source":  path.Join(workingDir, c.path(rootFile)),
			"dev.gvisor.spec.rootfs.overlay": overlayMedium,
		},
		Process: &specs.Process{
			Args:            append([]string{link.AgentPath}, args...),
			Cwd:             "/",
			NoNewPrivileges: true,
			Capabilities:    &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
			Rlimits:         []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: maxFiles, Hard: maxFiles}},
		},
		// runsc adds /proc, /sys, /dev and /dev/pts.
		Mounts: []specs.Mount{{Destination: "/dev/shm", Type: "tmpfs", Options: []string{"nosuid", "nodev", "mode=1777", fmt.Sprint("size=", shmBytes)}}},
		Linux:  &specs.Linux{},
	}
	if n := uint64(limits.Processes); n > 0 {
		c.Config.Process.Rlimits = append(c.Config.Process.Rlimits, specs.POSIXRlimit{Type: "RLIMIT_NPROC", Soft: n, Hard: n})
	}
	if limits.DiskBytes > 0 {
		c.Config.Annotations["dev.gvisor.spec.rootfs.options"] = fmt.Sprint("size=", limits.DiskBytes)
	}
}

func readOnly(source, destination string) specs.Mount {
	return specs.Mount{Source: source, Destination: destination, Type: "bind", Options: []string{"rbind", "ro", "nosuid", "nodev"}}
}

func (p *Provider) hiddenUsr() []string {
	return foldersUnder("/usr", slices.Concat(privateUsr, p.hide))
}

// foldersUnder returns the real paths of those folders that lie under top, less any within another.
func foldersUnder(top string, folders []string) []string {
	var found []string
	for _, folder := range folders {
		folder, _ = filepath.Abs(folder)
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && strings.HasPrefix(resolved, top+"/") {
			found = append(found, resolved)
		}
	}
	slices.Sort(found)
	var outermost []string
	for _, folder := range found {
		if !within(folder, outermost) {
			outermost = append(outermost, folder)
		}
	}
	return outermost
}

// within says whether path is one of folders, or under one.
func within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}
