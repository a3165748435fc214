package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/steps"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git/worktree"
	"github.com/hangar/hangar/internal/plain"
)

// buildPoll paces the look at a build that is being waited for.
const buildPoll = 200 * time.Millisecond

func lineFlags(command *cobra.Command, line *client.BuildLine) *cobra.Command {
	command.Flags().StringVar(&line.Environment, "env", "", "only those of this `environment`")
	command.Flags().StringVar(&line.Provider, "provider", "", "only those on this `provider`")
	return command
}

func (a *app) builds() *cobra.Command {
	var line client.BuildLine
	return lineFlags(a.reports(&cobra.Command{
		Use:     "builds [REPO]",
		Short:   "List the repos that have builds, or one repo's builds",
		Long:    "List the repos that have builds, or one repo's builds, newest first.\nREPO is a path, a git URL, or owner/name on GitHub.",
		Example: "  hangar env builds\n  hangar env builds . --json",
		Args:    takes(0, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if len(args) == 0 {
				return a.listBuiltRepos(ctx, c, line)
			}
			if line.Repo, err = repoName(ctx, args[0]); err != nil {
				return err
			}
			builds, err := c.Builds(ctx, line)
			if err != nil {
				return err
			}
			return a.print(builds, func(w io.Writer) {
				fmt.Fprintln(w, "VERSION\tID\tSTATE\tENVIRONMENT\tCOMMIT\tSIZE\tMADE\tWHY")
				for _, b := range builds {
					fmt.Fprintf(w, "%d\t%s\t%s\t%s on %s\t%.8s\t%s\t%s\t%s\n", b.Version, b.ID, standing(&b), b.Environment, b.Provider,
						b.Commit, humanize.Bytes(uint64(b.Bytes)), plain.When(b.CreatedAt), plain.Line(b.Cause))
				}
			})
		}),
	}), &line)
}

func (a *app) listBuiltRepos(ctx context.Context, c *client.Client, line client.BuildLine) error {
	repos, err := c.BuiltRepos(ctx)
	if err != nil {
		return err
	}
	repos = slices.DeleteFunc(repos, func(r client.RepoBuilds) bool {
		return cmp.Or(line.Environment, r.Environment) != r.Environment || cmp.Or(line.Provider, r.Provider) != r.Provider
	})
	return a.print(repos, func(w io.Writer) {
		fmt.Fprintln(w, "REPO\tENVIRONMENT\tACTIVE\tLATEST")
		for _, r := range repos {
			active := "none"
			if r.Active != nil {
				active = fmt.Sprintf("%d, %s", r.Active.Version, plain.When(r.Active.CreatedAt))
			}
			fmt.Fprintf(w, "%s\t%s on %s\t%s\t%d, %s\n", plain.Line(r.Repo), r.Environment, r.Provider, active, r.Latest.Version, standing(&r.Latest))
		}
	})
}

// standing is the state, with more in place of "succeeded" where there is more to say.
func standing(b *client.Build) string {
	switch {
	case b.Pinned:
		return "active, pinned"
	case b.Active:
		return "active"
	}
	return string(b.State)
}

func (a *app) buildShow() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "build-show ID",
		Short:   "Show a build: what it depends on, and the end of its output",
		Example: "  hangar env build-show 4adopq2brcif",
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			b, err := c.Build(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(b, func(w io.Writer) {
				writeFields(w,
					"Build", fmt.Sprintf("%d (%s)", b.Version, b.ID), "State", standing(&b.Build), "Repo", b.Repo,
					"Environment", b.Environment+" on "+b.Provider, "Branch", b.Branch, "Commit", b.Commit,
					"Made", plain.When(b.CreatedAt)+": "+b.Cause, "Took", steps.Duration(b.Seconds), "Size", humanize.Bytes(uint64(b.Bytes)),
					"Lockfiles", strings.Join(slices.Sorted(maps.Keys(b.Config.Lockfiles)), ", "),
					"Secrets", strings.Join(b.Config.BuildSecrets, ", "), "Error", b.Error, "To mend it", b.Hint)
				writeWarnings(w, b.Warnings)
				fmt.Fprintf(w, "\nOutput:\n%s", b.Output)
			})
		}),
	})
}

func (a *app) buildRepo() *cobra.Command {
	var request client.StartBuild
	var wait bool
	command := a.reports(&cobra.Command{
		Use:   "build-repo REPO",
		Short: "Build a repo now, even if it has a build or its last one failed",
		Long: `Build a URL's default branch, or a folder as it is, in the background.
With --wait it shows the output, and exits 1 if the build fails.`,
		Example: "  hangar env build-repo . --wait\n  hangar env build-repo acme/shop --env node",
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if request.Environment, request.EnvironmentFile, err = nameOrFile(request.Environment); err != nil {
				return err
			}
			if worktree.IsURL(args[0]) {
				request.Repo = args[0]
			} else if request.Upload, err = worktree.Upload(ctx, c, args[0], ""); err != nil {
				return err
			}
			b, err := c.StartBuild(ctx, request)
			if err == nil && wait {
				b, err = a.followBuild(ctx, c, b.ID)
			}
			if err != nil {
				return err
			}
			err = a.print(b, func(w io.Writer) {
				fmt.Fprintf(w, "Build %d (%s) of %s: %s.\n", b.Version, b.ID, b.Repo, standing(b))
				writeWarnings(w, b.Warnings)
			})
			if b.State == client.BuildFailed {
				return fault.Failed.Errorf("the build failed: %s", b.Error).Hint("%s", b.Hint)
			}
			return err
		}),
	})
	flags := command.Flags()
	flags.StringVar(&request.Environment, "env", "", "an `environment`'s name or file (default: the one that `hangar up` would use)")
	flags.StringVar(&request.Provider, "provider", "", "`where` it runs (default: the server's HANGAR_PROVIDER)")
	flags.StringArrayVar(&request.Allow, "allow", nil, "also let it reach this `host`; repeatable")
	flags.BoolVar(&request.NoCache, "no-cache", false, "start without the last build's package caches")
	flags.BoolVar(&wait, "wait", false, "wait until it has ended")
	return command
}

// followBuild copies a build's output to standard error until it ends.
func (a *app) followBuild(ctx context.Context, c *client.Client, id string) (*client.Build, error) {
	for shown := int64(0); ; time.Sleep(buildPoll) {
		b, err := c.Build(ctx, id)
		if err != nil {
			return nil, err
		}
		fresh := min(max(b.OutputBytes-shown, 0), int64(len(b.Output)))
		fmt.Fprint(a.stderr, plain.Text(b.Output[int64(len(b.Output))-fresh:]))
		if shown = b.OutputBytes; b.State.Ended() {
			return &b.Build, nil
		}
	}
}

func (a *app) buildCancel() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "build-cancel ID",
		Short:   "End a build; sandboxes that wait for it run install themselves",
		Example: "  hangar env build-cancel 4adopq2brcif",
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			b, err := c.CancelBuild(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(b, func(w io.Writer) {
				fmt.Fprintf(w, "Build %d has ended: %s.\n", b.Version, cmp.Or(b.Error, standing(b)))
			})
		}),
	})
}

func (a *app) rollback() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "rollback ID",
		Short:   "Make an earlier build the active one, and pin it",
		Example: "  hangar env rollback 4adopq2brcif",
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			b, err := c.Rollback(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(b, func(w io.Writer) {
				fmt.Fprintf(w, "Sandboxes now start from build %d. No new build replaces it until `hangar env unpin %s`.\n", b.Version, b.Repo)
			})
		}),
	})
}

func (a *app) unpin() *cobra.Command {
	var line client.BuildLine
	return lineFlags(a.reports(&cobra.Command{
		Use:     "unpin REPO",
		Short:   "Let new builds replace a repo's active one again",
		Example: "  hangar env unpin acme/shop",
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if line.Repo, err = repoName(ctx, args[0]); err != nil {
				return err
			}
			unpinned, err := c.Unpin(ctx, line)
			if err != nil {
				return err
			}
			return a.print(unpinned, func(w io.Writer) {
				for _, b := range unpinned {
					fmt.Fprintf(w, "Unpinned build %d of %s on %s.\n", b.Version, b.Environment, b.Provider)
				}
				if len(unpinned) == 0 {
					fmt.Fprintln(w, "No build was pinned.")
				}
			})
		}),
	}), &line)
}
