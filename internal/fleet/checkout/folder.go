package checkout

import (
	"cmp"
	"context"
	"io"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

// Folder names a folder in a remote repo.
type Folder struct {
	URL  string
	Path string // "" for the top
	Ref  string // a branch, a tag or a full commit id; "" for the default branch
	// Trusted is as in [Request].
	Trusted bool
	Account Account
}

// Sameness is equal for folders that are the same and are fetched with the same rights, whoever's they are.
func (c *Checkouts) Sameness(ctx context.Context, folder Folder) string {
	facts := []any{folder.URL, folder.Path, folder.Ref, folder.Trusted}
	url, _ := git.ParseURL(folder.URL)
	tokens, _ := c.Tokens(ctx, folder.Account, url) // ReadFolder tells of both errors
	for _, token := range tokens {
		facts = append(facts, token.Value)
	}
	return digestOf(facts)
}

// ReadFolder writes a folder as a tar stream of at most limit bytes.
func (c *Checkouts) ReadFolder(ctx context.Context, w io.Writer, folder Folder, limit int64) error {
	url, err := git.ParseURL(folder.URL)
	if err != nil {
		return err
	}
	g := &gatherer{Checkouts: c, record: &record{Owner: folder.Account.Owner, Credentials: folder.Account.Credentials, Trusted: folder.Trusted}, named: url}
	return g.withFetched(ctx, url, func(cache store, from *remote, state git.State) (err error) {
		switch {
		case git.IsID(folder.Ref):
			state.Head, err = folder.Ref, from.fetchCommit(ctx, cache, folder.Ref)
		case folder.Ref != "":
			if err = state.Select(ctx, cache.Repo, folder.Ref, url.String()); fault.KindOf(err) == fault.Invalid {
				err = fault.Invalid.Errorf("%w", err).Hint("Write a branch, a tag or a full commit id after the @.")
			}
		case state.Head == "":
			err = fault.Invalid.Errorf("%s has no default branch", url).Hint("Name a branch after an @.")
		}
		if err != nil {
			return err
		}
		tree := state.Head + ":" + folder.Path
		if kind, _ := cache.Output(ctx, "cat-file", "-t", tree); kind != "tree" {
			return cmp.Or(context.Cause(ctx), error(fault.Invalid.Errorf("%s has no folder %q at %.12s", url, folder.Path, state.Head).Hint("Check what follows the #.")))
		}
		return cache.Run(ctx, git.Command{Args: []string{"archive", "--format=tar", tree}, Stdout: git.LimitWriter(w, limit, "the folder")})
	})
}
