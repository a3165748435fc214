package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hangar/hangar/internal/standin"
)

// idleAfter outlasts the second for which hangar-runsc keeps the garbage of its start.
const idleAfter = 2 * time.Second

func memoryRows(r *rig) []row {
	shop, stack := r.shop("plain", "local"), r.stack()
	starts, removeAll := shop.crowd()
	share := func() (int64, error) {
		total, err := r.sandboxMemory()
		return total / crowdSize, err
	}
	empty := all(r.environment("debian", standin.Debian), r.hangar("sb", "create", "debian", "--wait", "--name", "empty"), r.settle)
	rest := func() error { time.Sleep(idleAfter); return nil }
	compose := peer(sized("Its Compose stack", all(stack.prepare, stack.up), r.containerMemory, stack.down))
	return []row{
		{"started", sized("An empty sandbox, as it gets ready", empty, r.sandboxMemory, r.remove("empty")), nil, goal{}},
		{"idle", sized("The same, idle", all(empty, rest), r.sandboxMemory, r.remove("empty")), nil, under(60)},
		{"shop", sized("One shop", all(shop.warm, shop.up("one"), r.answer("one")), r.sandboxMemory, r.remove("one")), compose, goal{}},
		{"crowd", sized(fmt.Sprint("Each of ", crowdSize, " shops"), all(shop.warm, all(starts...)), share, removeAll), nil, goal{}},
	}
}

// process is a folder of /proc.
type process string

// processes lists those that pass the test.
func processes(test func(process) bool) (found []process) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if test(process(folder)) {
			found = append(found, process(folder))
		}
	}
	return found
}

// read and link give nothing for a process that has ended.
func (p process) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(string(p), file))
	return string(text)
}

func (p process) link(file string) string {
	target, _ := os.Readlink(filepath.Join(string(p), file))
	return target
}

// serverPeak is the most memory that the server's own process has had.
func (r *rig) serverPeak() (int64, error) {
	server, err := r.client.Server(r.ctx)
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, peak, _ := strings.Cut(process(fmt.Sprint("/proc/", server.PID)).read("status"), "VmHWM:")
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}

// sandboxMemory covers all of the rig's sandboxes on local.
func (r *rig) sandboxMemory() (int64, error) {
	ours := func(p process) bool { return strings.Contains(p.read("cmdline"), r.dir) }
	// gVisor's stubs have no command line, but they are in its kernel's namespace.
	namespaces := map[string]bool{}
	for _, p := range processes(ours) {
		if strings.HasPrefix(p.read("cmdline"), "runsc-sandbox") {
			namespaces[p.link("ns/pid")] = true
		}
	}
	return memory(processes(func(p process) bool { return ours(p) || namespaces[p.link("ns/pid")] }))
}

// containerMemory covers all of the engine's containers, each with its shim.
func (r *rig) containerMemory() (int64, error) {
	ids, err := r.output("docker", "ps", "--quiet", "--no-trunc")
	if err != nil {
		return 0, err
	}
	return memory(processes(func(p process) bool {
		marks := p.read("cgroup") + p.read("cmdline")
		return slices.ContainsFunc(strings.Fields(ids), func(id string) bool { return strings.Contains(marks, id) })
	}))
}

// memory adds up proportional set sizes. gVisor keeps a sandbox's memory in a
// file, of which only part is mapped at any time, so such files count whole.
func memory(group []process) (total int64, err error) {
	if len(group) == 0 {
		return 0, errors.New("found no process to measure")
	}
	// Threads of control that share an address space report the same figures.
	spaces, files := map[string]bool{}, map[uint64]int64{}
	for _, p := range group {
		spaces[p.read("smaps")] = true
		descriptors, _ := filepath.Glob(string(p) + "/fd/*")
		for _, descriptor := range descriptors {
			var file syscall.Stat_t
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, memoryFile) && syscall.Stat(descriptor, &file) == nil {
				files[file.Ino] = file.Blocks * 512
			}
		}
	}
	for _, size := range files {
		total += size
	}
	for mappings := range spaces {
		inFile := false
		for line := range strings.Lines(mappings) {
			var kibibytes int64
			if field, _, _ := strings.Cut(line, " "); !strings.HasSuffix(field, ":") {
				inFile = strings.Contains(line, memoryFile)
			} else if _, err := fmt.Sscanf(line, "Pss: %d", &kibibytes); err == nil && !inFile {
				total += kibibytes << 10
			}
		}
	}
	return total, nil
}

const memoryFile = "/memfd:"
