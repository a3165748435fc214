package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// The repos, each of one commit.
const (
	bareRepo  = "bare"
	largeRepo = "large" // its install writes 50,000 files
	smallRepo = "small"
)

func (r *rig) repo(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) makeRepos() error {
	for name, file := range map[string]string{
		bareRepo:  "",
		smallRepo: "install: date > built",
		largeRepo: `install: for d in {1..500}; do mkdir -p deps/$d; for f in {1..100}; do echo $d $f > deps/$d/$f; done; done`,
	} {
		const script = `mkdir -p "$0/.hangar"; cd "$0"; echo "$1" > .hangar/environment.yaml; echo deps > .gitignore
			git init -q; git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm first`
		if err := r.command("sh", "-ec", script, r.repo(name), file)(); err != nil {
			return err
		}
	}
	return r.build(largeRepo)
}

func (r *rig) build(repo string) error {
	return r.hangar("env", "build-repo", r.repo(repo), "--env", r.environment, "--wait")()
}

// diskOfBuilds returns what one image and five builds on it take, and what the image does alone.
func (r *rig) diskOfBuilds() (five, one int64, err error) {
	before, err := r.diskUse()
	for i := 0; err == nil && i < 5; i++ {
		err = r.build(smallRepo)
	}
	if err != nil {
		return 0, 0, err
	}
	after, err := r.diskUse()
	return r.imageBytes + after - before, r.imageBytes, err
}

// diskUse is the size of the caches and the builds.
func (r *rig) diskUse() (bytes int64, err error) {
	out, err := exec.Command("sh", "-c", `cd "$0"/data; du -scB1 images local/roots builds 2>/dev/null | tail -n 1`, r.dir).Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &bytes)
	}
	return bytes, err
}
