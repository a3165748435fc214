package pack

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// layerVersion changes whenever the same sources would give a different layer.
const layerVersion = 1

// recipe is a harness's pack for one architecture.
type recipe struct {
	harness.Pack
	name, arch string
	folder     string // in a sandbox
	program    string // in that folder
	// key begins the name of its file, and changes with all that goes into it.
	key  string
	turn *semaphore.Weighted // to download it
	// setback is the last failure to get it for a start.
	setback atomic.Pointer[setback]
}

func newRecipe(about harness.About, arch string) *recipe {
	r := &recipe{Pack: about.Pack.For(arch), name: about.Name, arch: arch, folder: path.Join(link.PackFolder, about.Name), turn: semaphore.NewWeighted(1)}
	r.program = strings.TrimPrefix(about.Path(), r.folder+"/")
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", layerVersion, r.program, r.Pack))
	r.key = fmt.Sprintf("%s-%s-%x", r.name, r.Version, sum[:6])
	return r
}

func (r *recipe) fetching() string { return fmt.Sprintf("fetching %s %s", r.name, r.Version) }

// Render says how a pack is built.
func (p *Packs) Render(name string) (*client.PackBuild, error) {
	r, err := p.recipe(name)
	if err != nil {
		return nil, err
	}
	build := &client.PackBuild{Name: r.name, Version: r.Version, Platform: "linux/" + r.arch, Program: path.Join(r.folder, r.program), Launcher: r.Launcher}
	for _, s := range r.Sources {
		build.Sources = append(build.Sources, client.PackSource{URL: s.URL, Integrity: s.Integrity, From: s.From, Only: s.Only, To: path.Join(r.folder, s.To)})
	}
	return build, nil
}
