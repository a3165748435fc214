package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/provider"
)

// hangar makes cgroups itself, always beneath the server's own: runsc wants
// every controller, or the top of the tree, and a user has neither.

const (
	cgroupMount = "sys/fs/cgroup"
	serverLeaf  = "hangar-server"
	cpuPeriod   = 100_000 // microseconds
	minCPUQuota = 1000
)

var oomKilled = regexp.MustCompile(`(?m)^oom_kill [1-9]`)

// cgroup is one group in one hierarchy.
type cgroup struct {
	Dir string `json:"dir"`
	V2  bool   `json:"v2"`
}

func (g cgroup) read(file string) string {
	data, _ := os.ReadFile(filepath.Join(g.Dir, file))
	return string(data)
}

func (g cgroup) has(file, word string) bool {
	return slices.Contains(strings.Fields(g.read(file)), word)
}

func (g cgroup) write(file string, value any) error {
	return os.WriteFile(filepath.Join(g.Dir, file), fmt.Append(nil, value), 0o644)
}

func (g cgroup) child(name string) cgroup { return cgroup{filepath.Join(g.Dir, name), g.V2} }

// ownCgroup returns the server's group for controller, or the one above its leaf.
func (h host) ownCgroup(controller string) (own cgroup) {
	for line := range strings.Lines(h.read("proc/self/cgroup")) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			return cgroup{Dir: h.path(cgroupMount, controller, fields[2])}
		case fields[0] == "0":
			own = cgroup{Dir: h.path(cgroupMount, strings.TrimSuffix(fields[2], "/"+serverLeaf)), V2: true}
		}
	}
	return own
}

// claimCgroup lets the server's version 2 group have limited children. Only a
// group without processes can, so a server that is alone there steps down into a
// leaf. Later its own children would be in the way. What fails shows in Check.
func (h host) claimCgroup() {
	own, self := h.ownCgroup("memory"), strconv.Itoa(os.Getpid())
	if !own.V2 {
		return
	}
	isTop := own.read("cgroup.type") == "" // the top group is exempt
	if processes := strings.Fields(own.read("cgroup.procs")); len(processes) > 0 && !isTop {
		leaf := own.child(serverLeaf)
		if !slices.Equal(processes, []string{self}) || os.MkdirAll(leaf.Dir, 0o755) != nil || leaf.write("cgroup.procs", self) != nil {
			return
		}
	}
	for _, controller := range []string{"cpu", "memory"} {
		if own.has("cgroup.controllers", controller) {
			_ = own.write("cgroup.subtree_control", "+"+controller)
		}
	}
}

// parentCgroup returns the group whose children can be limited by controller, or why there is none.
func (h host) parentCgroup(controller string) (cgroup, error) {
	own := h.ownCgroup(controller)
	if own.Dir == "" {
		return own, errors.New("the server is in no cgroup")
	}
	switch err := unix.Access(own.Dir, unix.W_OK); {
	case err != nil:
		return own, fmt.Errorf("cannot write to %s: %w", own.Dir, err)
	case own.V2 && !own.has("cgroup.controllers", controller):
		return own, fmt.Errorf("%s was not given the %s controller", own.Dir, controller)
	case own.V2 && !own.has("cgroup.subtree_control", controller):
		return own, fmt.Errorf("the server shares %s with other programs", own.Dir)
	}
	return own, nil
}

// limit makes the cgroups that hold in to resources. It passes over a controller
// that the machine withholds, of which Check warns.
func (h host) limit(in instance, resources provider.Resources) ([]cgroup, error) {
	var groups []cgroup
	var settings []func() error
	want := func(controller string, set func(cgroup) error) {
		if parent, err := h.parentCgroup(controller); err == nil {
			group := parent.child(in.name())
			groups = append(groups, group)
			settings = append(settings, func() error { return set(group) })
		}
	}
	if resources.MemoryBytes > 0 {
		want("memory", func(g cgroup) error { return g.limitMemory(resources.MemoryBytes) })
	}
	if resources.CPUs > 0 {
		want("cpu", func(g cgroup) error { return g.limitCPU(resources.CPUs) })
	}
	groups = slices.Compact(groups)
	record, err := json.Marshal(groups)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(in.path(cgroupsFile), record, 0o600); err != nil {
		return nil, err
	}
	for _, group := range groups {
		if err := os.MkdirAll(group.Dir, 0o755); err != nil {
			return nil, err
		}
	}
	for _, set := range settings {
		if err := set(); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (g cgroup) limitMemory(bytes int64) error {
	memory, swap, swapLimit := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", bytes
	if g.V2 {
		memory, swap, swapLimit = "memory.max", "memory.swap.max", 0
	}
	// A kernel that does not count swap has no file for it.
	if err := g.write(memory, bytes); err != nil || g.read(swap) == "" {
		return err
	}
	return g.write(swap, swapLimit)
}

func (g cgroup) limitCPU(cpus float64) error {
	quota := max(minCPUQuota, int64(cpus*cpuPeriod))
	if g.V2 {
		return g.write("cpu.max", fmt.Sprint(quota, cpuPeriod))
	}
	if err := g.write("cpu.cfs_period_us", cpuPeriod); err != nil {
		return err
	}
	// Version 1 refuses a quota above an ancestor's, which then is the tighter limit.
	if err := g.write("cpu.cfs_quota_us", quota); !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}

// startIn starts cmd so that it is in groups from its first instruction. The caller is locked to its thread.
func startIn(groups []cgroup, cmd *exec.Cmd) error {
	if len(groups) > 0 && groups[0].V2 {
		dir, err := os.Open(groups[0].Dir)
		if err != nil {
			return err
		}
		defer dir.Close()
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
		return cmd.Start()
	}
	// In version 1 a child is born in the groups of the thread that forks it.
	const thisThread = 0
	for _, group := range groups {
		if err := group.write("tasks", thisThread); err != nil {
			return err
		}
		defer func() { _ = group.child("..").write("tasks", thisThread) }()
	}
	return cmd.Start()
}

// cgroupsOf returns the groups that were made for in, perhaps by a server in another cgroup.
func cgroupsOf(in instance) []cgroup {
	// A record that is missing or cut short was never acted on.
	record, _ := os.ReadFile(in.path(cgroupsFile))
	var groups []cgroup
	_ = json.Unmarshal(record, &groups)
	return slices.DeleteFunc(groups, func(g cgroup) bool { return filepath.Base(g.Dir) != in.name() })
}

func ranOutOfMemory(in instance) bool {
	return slices.ContainsFunc(cgroupsOf(in), func(g cgroup) bool {
		return oomKilled.MatchString(g.read("memory.events") + g.read("memory.oom_control"))
	})
}

func removeCgroups(ctx context.Context, in instance) error {
	for _, group := range cgroupsOf(in) {
		err := poll(ctx, func() (bool, error) {
			err := unix.Rmdir(group.Dir)
			if errors.Is(err, unix.EBUSY) { // the last threads are still on their way out
				return false, nil
			}
			return true, err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", group.Dir, err)
		}
	}
	return nil
}
