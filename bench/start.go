package main

import (
	"github.com/hangar/hangar/internal/standin"
)

// startRows time sandboxes that run nothing.
func startRows(r *rig) []row {
	debian := once(r.environment("debian", standin.Debian))
	sandbox := func(title, origin string, prepare step, args ...string) *measure {
		return timed(title, trial{
			prepare: all(debian, prepare),
			work:    r.hangar(append([]string{"sb", "create", "--wait", "--name", "timed"}, args...)...),
			after:   all(r.cameFrom("timed", origin), r.hangar("sb", "rm", "timed"), r.settle),
		})
	}
	const manyFiles = `install: for d in {1..500}; do mkdir -p deps/$d; for f in {1..100}; do echo $d $f > deps/$d/$f; done; done`
	var (
		container = peer(timed("`docker run --rm`", trial{prepare: r.load(standin.Debian), work: r.docker("run", "--rm", standin.Debian.Tag, "true")}))
		empty     = sandbox("An empty sandbox", "image", nil, "debian")
		bare      = sandbox("That repo with no `install`", "image", r.repo("bare", ""), "debian", "--repo", r.path("bare"))
		built     = sandbox("From a build of 50,000 files", "build", all(r.repo("large", manyFiles), r.build("large")), "debian", "--repo", r.path("large"))
	)
	return []row{
		{"empty", empty, container, within(1)},
		{"host", sandbox("An empty sandbox on `host`", "image", nil, "host"), container, within(1)},
		{"build", built, empty, within(1.3)},
		{"build-files", built, bare, within(1.3)},
	}
}

// repo makes a repo that has only hangar's file.
func (r *rig) repo(name, file string) step {
	return all(r.shell(r.path(name), `mkdir .hangar; echo "$1" >.hangar/environment.yaml; echo deps >.gitignore`, file), r.commit(r.path(name)))
}

func (r *rig) build(repo string) step {
	return r.hangar("env", "build-repo", r.path(repo), "--env", "debian", "--wait")
}
