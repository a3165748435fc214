package checkout

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/link"
)

// Seal returns the stamp of a checkout that stays as it is, .git and all, as in a
// snapshot. placed is what Place returned for it.
func (c *Checkouts) Seal(ctx context.Context, id string, placed *Stamp) (*Stamp, error) {
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	sealed := *placed
	sealed.Modules, sealed.Sealed = maps.Clone(placed.Modules), r.likeness()
	r.addBaseline(&sealed)
	return &sealed, nil
}

// likeness is equal for two records of which Place would write the same checkout.
func (r *record) likeness() string {
	facts := []any{r.Source.Dir, r.Author, r.Copies, r.Failures}
	for _, m := range r.attached() {
		facts = append(facts, m.Path, m.Origin, m.Default, m.Saved, m.Stashes)
	}
	return digestOf(facts)
}

// adopt takes a sealed checkout of the record's own likeness for placed.
func (r *record) adopt(sealed *Stamp) error {
	for _, m := range r.attached() {
		stamped := sealed.Modules[m.Path]
		m.PlacedWork, m.Leftovers, m.Bulk = m.Saved.Work, stamped.Leftovers, stamped.Bulk
	}
	r.Placed = true
	return r.write()
}

// Digests returns one digest of all the files that Place would write, and one of
// those at or under paths. History plays no part in either.
func (c *Checkouts) Digests(ctx context.Context, id string, paths []string) (all, some string, err error) {
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return "", "", err
	}
	defer unlock()
	tops, chosen := map[string]git.Entries{}, git.Entries{}
	for _, m := range r.attached() {
		if tops[m.Path], err = r.store(m).Tree(ctx, m.Saved.Work); err != nil {
			return "", "", err
		}
	}
	all = digestOf(tops)
	for _, name := range paths {
		name = path.Clean(name)
		under, err := r.entries(ctx, func(file string) bool { return strings.HasPrefix(file+"/", name+"/") })
		if err != nil {
			return "", "", err
		}
		// By a symlink, a path may lead to any file.
		if len(under) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(under)), func(e git.Entry) bool { return e.Mode == git.ModeSymlink }) {
			return all, all, nil
		}
		maps.Copy(chosen, under)
	}
	return all, digestOf(chosen), nil
}

// CopyFiles gives a fresh sandbox the workspace and the home folder of another, less what hangar keeps there.
func CopyFiles(ctx context.Context, from, to *link.Conn) error {
	var both errgroup.Group
	for _, pack := range [][]string{{link.Workspace}, {link.Home, "--exclude", "./.hangar"}} {
		both.Go(func() error {
			return git.Pipe(func(w io.Writer) error {
				return sandbox{conn: from}.run(ctx, nil, w, append([]string{link.AgentPath, "tar", "-c", from.Layout().Path(pack[0])}, pack[1:]...)...)
			}, func(r io.Reader) error {
				return sandbox{conn: to}.unpack(ctx, to.Layout().Path(pack[0]), r)
			})
		})
	}
	return both.Wait()
}

func digestOf(plainData any) string {
	text, _ := json.Marshal(plainData)
	return digest(string(text))
}
