package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	imageName = "bench:1"
	idleName  = "idle"
)

// rig is a new data folder and a Docker engine, each with the same image and one idle sandbox.
type rig struct {
	bin, dir    string
	environment string // a saved one, of that image
	imageBytes  int64  // what hangar keeps of it
}

func newRig(bin string) (*rig, error) {
	dir, err := os.MkdirTemp("", "hangar-bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{bin: bin, dir: dir, environment: "bench"}
	spec := filepath.Join(dir, "bench.yaml")
	root, image := filepath.Join(dir, "root.tar"), filepath.Join(dir, "image.tar")
	for _, step := range []func() error{
		r.command("sh", "-ec", `mmdebstrap --quiet --variant=essential trixie "$0" \
			$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)`, root),
		r.docker("import", root, imageName),
		r.docker("save", "--output", image, imageName),
		func() error { return os.WriteFile(spec, []byte("name: bench\nimage: oci:"+image), 0o600) },
		r.hangar("env", "push", spec),
		r.docker("run", "--detach", "--name", idleName, imageName, "sleep", "3600"),
		r.hangar("sb", "create", r.environment, "--wait", "--name", idleName),
		func() (err error) { r.imageBytes, err = r.diskUse(); return err },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, r.close())
		}
	}
	return r, nil
}

func (r *rig) close() error {
	if err := errors.Join(r.hangar("down", "--all")(), r.docker("rm", "--force", idleName)()); err != nil {
		return err
	}
	return os.RemoveAll(r.dir)
}

func (r *rig) hangar(args ...string) func() error {
	return r.command(filepath.Join(r.bin, "hangar"), args...)
}

func (r *rig) docker(args ...string) func() error { return r.command("docker", args...) }

func (r *rig) command(program string, args ...string) func() error {
	return func() error {
		command := exec.Command(program, args...)
		command.Env = append(os.Environ(), "HANGAR_DATA_DIR="+r.dir+"/data", "HANGAR_URL=")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
		return nil
	}
}

// idleMemory is the proportional set size of the idle sandbox's processes. It is
// the only sandbox, so it bears the whole of the programs that others would share.
func (r *rig) idleMemory() (total int64, err error) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	namespaces := map[string]bool{}
	for _, process := range folders {
		if line, _ := os.ReadFile(process + "/cmdline"); strings.HasPrefix(string(line), "runsc-sandbox") && strings.Contains(string(line), r.dir) {
			kernel, _ := os.Readlink(process + "/ns/pid")
			namespaces[kernel] = true
		}
	}
	// gVisor's stubs have no command line, and those that share memory report the same figures.
	seen := map[string]bool{}
	for _, process := range folders {
		line, _ := os.ReadFile(process + "/cmdline")
		if namespace, _ := os.Readlink(process + "/ns/pid"); !namespaces[namespace] && !strings.Contains(string(line), r.dir) {
			continue
		}
		summary, _ := os.ReadFile(process + "/smaps_rollup")
		if seen[string(summary)] {
			continue
		}
		seen[string(summary)] = true
		_, rest, _ := strings.Cut(string(summary), "\nPss:")
		var kibibytes int64
		if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
			return 0, fmt.Errorf("reading the memory of %s: %w", process, err)
		}
		total += kibibytes << 10
	}
	if total == 0 {
		return 0, errors.New("found no process of the idle sandbox")
	}
	return total, nil
}
