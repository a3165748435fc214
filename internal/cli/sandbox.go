package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) sandboxCommands() *cobra.Command {
	sb := group("sb", "Work with sandboxes, each named by its name or id",
		a.create(), a.list(), a.get(), a.remove(), a.extend(), a.retry(), a.fork(), a.pause(), a.resume(),
		a.agent(), a.attach(), a.runs(), a.followRun(), a.cancelRun(),
		a.exec(), a.shell(), a.verify(), a.copy(), a.forward(), a.preview(),
		a.diff(), a.pull(), a.sync(), a.egress(), a.allow())
	sb.Aliases = []string{"sandbox"}
	for _, command := range sb.Commands() {
		command.Args = cobra.MatchAll(command.Args, firstNotEmpty)
	}
	return sb
}

func (a *app) list() *cobra.Command {
	var query client.SandboxQuery
	command := a.reports(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List sandboxes",
		Example: "  hangar sb ls\n  hangar sb ls --all --json\n  hangar sb ls -n 20 --before app",
		Args:    takes(0, 0),
		RunE: a.calls(func(ctx context.Context, c *client.Client, _ []string) error {
			sandboxes, err := c.ListSandboxes(ctx, query)
			if err != nil {
				return err
			}
			if len(sandboxes) == 0 && !a.json && query.Before == "" {
				a.say("There are no sandboxes. Make one with `hangar up`.")
				return nil
			}
			return a.print(sandboxes, func(w io.Writer) {
				header := "NAME\tID\tSTATE\tOWNER\tENVIRONMENT\tBRANCH\tREPO\tCREATED"
				anyWaits := slices.ContainsFunc(sandboxes, func(s client.Sandbox) bool { return s.State == client.Waiting })
				if anyWaits {
					header += "\tWAITS FOR"
				}
				fmt.Fprintln(w, header)
				for _, s := range sandboxes {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", s.Name, s.ID, s.Standing(), s.Owner, marked(s.Environment, &s),
						cell(s.Branch), cell(s.Repo), plain.When(s.CreatedAt))
					if anyWaits {
						fmt.Fprint(w, "\t", cell(s.WaitsFor.String()))
					}
					fmt.Fprintln(w)
				}
			})
		}),
	})
	command.Flags().BoolVarP(&query.WithRemoved, "all", "a", false, "also removed ones, whose work can still be pulled")
	command.Flags().IntVarP(&query.Limit, "limit", "n", 0, "only the newest so many")
	command.Flags().StringVar(&query.Before, "before", "", "only those made before this `sandbox`")
	return command
}

func (a *app) get() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:               "get SB",
		Short:             "Show a sandbox: its set-up, processes, failures and refused hosts",
		Example:           "  hangar sb get app --json",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			sandbox, err := c.Sandbox(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(sandbox, func(w io.Writer) { writeSandbox(w, sandbox) })
		}),
	})
}

func (a *app) remove() *cobra.Command {
	var force bool
	command := a.reports(&cobra.Command{
		Use:               "rm SB...",
		Aliases:           []string{"remove"},
		Short:             "Remove sandboxes; their work can be pulled for 7 more days",
		Example:           "  hangar sb rm app review",
		Args:              takes(1, -1),
		ValidArgsFunction: sandboxNames,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			removed, err := a.removeAll(ctx, c, args, force)
			if ctx.Err() != nil {
				return exitError{interruptedStatus, fault.Failed.Errorf("interrupted; a removal that has saved its sandbox's work goes on").Hint("`hangar status` lists those.")}
			}
			return errors.Join(err, a.print(map[string][]string{"removed": removed}, func(w io.Writer) {
				for _, ref := range removed {
					fmt.Fprintf(w, "Removed %s.\n", ref)
				}
			}))
		}),
	})
	command.Flags().BoolVarP(&force, "force", "f", false, "even if the latest work can't be saved")
	return command
}

// removeAll goes on past a failure, and returns the refs that it did remove.
func (a *app) removeAll(ctx context.Context, c *client.Client, refs []string, force bool) ([]string, error) {
	failures := make([]error, len(refs))
	var removing errgroup.Group
	removing.SetLimit(8)
	for i, ref := range refs {
		removing.Go(func() error {
			failures[i] = c.RemoveSandbox(ctx, ref, force)
			return nil
		})
	}
	_ = removing.Wait()
	removed := []string{}
	for i, ref := range refs {
		if failures[i] == nil {
			removed = append(removed, ref)
			if s, err := c.SandboxOrRemoved(ctx, ref); err == nil && s.Kept != "" {
				a.say("%s was a worktree: %s.", s.Name, plain.Line(s.Kept))
			}
		}
	}
	return removed, errors.Join(failures...)
}

func (a *app) extend() *cobra.Command {
	var ttl duration
	command := a.reports(&cobra.Command{
		Use:               "extend SB",
		Short:             "Put off a sandbox's expiry",
		Example:           "  hangar sb extend app\n  hangar sb extend app --ttl 48h",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			sandbox, err := c.ExtendSandbox(ctx, args[0], client.Extend{TTLSeconds: ttl.wholeSeconds()})
			if err != nil {
				return err
			}
			return a.print(sandbox, func(w io.Writer) {
				fmt.Fprintf(w, "%s expires at %s, unless it is used.\n", sandbox.Name, sandbox.ExpiresAt.Local().Format("15:04 on Mon 2 Jan"))
			})
		}),
	})
	command.Flags().Var(&ttl, "ttl", "how long it may stay unused from now on (default: as before)")
	return command
}
