package local

import (
	"encoding/json"
	"fmt"
	"os"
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
)

// agentCapabilities hold inside gVisor only.
var agentCapabilities = []string{
	"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_KILL", "CAP_NET_BIND_SERVICE",
	"CAP_SETGID", "CAP_SETUID", "CAP_SYS_ADMIN", "CAP_SYS_PTRACE",
}

// builderCapabilities are what else package managers expect of root.
var builderCapabilities = []string{"CAP_AUDIT_WRITE", "CAP_FSETID", "CAP_MKNOD", "CAP_SETFCAP", "CAP_SETPCAP", "CAP_SYS_CHROOT"}

// privateUsr is what /usr holds besides programs: local settings and source code.
var privateUsr = []string{"/usr/local/etc", "/usr/src"}

// writeBundle describes the sandbox to runsc.
func writeBundle(in instance, spec provider.Spec, hide []string) error {
	shm := int64(defaultShm)
	if spec.Resources.MemoryBytes > 0 {
		shm = spec.Resources.MemoryBytes / 2
	}
	capabilities, args := agentCapabilities, []string{}
	if spec.AsRoot {
		capabilities, args = slices.Concat(capabilities, builderCapabilities), []string{"--allow-root"}
	}
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(spec.Key)))
	config := specs.Spec{
		Version:  specs.Version,
		Hostname: "sandbox",
		Root:     &specs.Root{Path: emptyFolder},
		Annotations: map[string]string{
			"dev.gvisor.spec.rootfs.type":    "erofs",
			"dev.gvisor.spec.rootfs.source":  in.path(rootFile),
			"dev.gvisor.spec.rootfs.overlay": overlayMedium,
		},
		Process: &specs.Process{
			Args:            append([]string{link.AgentPath, "init", "--dial", path.Join(linkMount, linkSocket), "--key", key}, args...),
			Cwd:             "/",
			NoNewPrivileges: true,
			Capabilities:    &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
			Rlimits:         []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: maxFiles, Hard: maxFiles}},
		},
		// runsc adds /proc, /sys, /dev and /dev/pts.
		Mounts: []specs.Mount{
			{Destination: "/dev/shm", Type: "tmpfs", Options: []string{"nosuid", "nodev", "mode=1777", fmt.Sprint("size=", shm)}},
			readOnly(in.path(linkFolder), linkMount),
		},
		Linux: &specs.Linux{},
	}
	if n := uint64(spec.Resources.Processes); n > 0 {
		config.Process.Rlimits = append(config.Process.Rlimits, specs.POSIXRlimit{Type: "RLIMIT_NPROC", Soft: n, Hard: n})
	}
	if size := spec.Resources.DiskBytes; size > 0 {
		config.Annotations["dev.gvisor.spec.rootfs.options"] = fmt.Sprint("size=", size)
	}
	if spec.Root.Build != nil {
		for _, folder := range buildFolders {
			// The overlay that runsc puts over each takes the writes.
			config.Mounts = append(config.Mounts, specs.Mount{Source: in.path(buildFile(folder)), Destination: folder, Type: "erofs"})
		}
	}
	if spec.Root.HostUsr {
		config.Mounts = append(config.Mounts, readOnly("/usr", "/usr"))
		for _, folder := range foldersUnder("/usr", slices.Concat(privateUsr, hide)) {
			config.Mounts = append(config.Mounts, readOnly(in.path(emptyFolder), folder))
		}
	}
	data, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(in.path("config.json"), data, 0o600)
}

func readOnly(source, destination string) specs.Mount {
	return specs.Mount{Source: source, Destination: destination, Type: "bind", Options: []string{"rbind", "ro", "nosuid", "nodev"}}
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
		if !slices.ContainsFunc(outermost, func(outer string) bool { return strings.HasPrefix(folder+"/", outer+"/") }) {
			outermost = append(outermost, folder)
		}
	}
	return outermost
}
