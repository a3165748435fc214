package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) runs() *cobra.Command {
	var limit int
	command := a.reports(&cobra.Command{
		Use:               "runs [SB]",
		Short:             "List agents' runs, newest first",
		Example:           "  hangar sb runs\n  hangar sb runs app --json",
		Args:              cobra.MatchAll(takes(0, 1), checkLimit(&limit)),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			runs, err := c.AgentRuns(ctx, optional(args, ""), limit)
			if err != nil {
				return err
			}
			if len(runs) == 0 && !a.json {
				a.say("There are no runs. Start one with `hangar sb agent SB PROMPT`.")
				return nil
			}
			return a.print(runs, func(w io.Writer) {
				fmt.Fprintln(w, "RUN\tSANDBOX\tHARNESS\tSTATE\tCOST\tSTARTED\tPROMPT")
				for _, run := range runs {
					state := string(run.State)
					if len(run.UntrustedMCP) > 0 {
						state += " (untrusted MCP)"
					}
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", run.ID, run.Sandbox, run.Harness, state, runCost(&run),
						plain.When(run.StartedAt), cmp.Or(plain.Cut(plain.Line(run.Prompt), 50), "(interactive)"))
				}
			})
		}),
	})
	command.Flags().IntVarP(&limit, "limit", "n", 50, "list at most this many")
	return command
}

func (a *app) followRun() *cobra.Command {
	return a.streams(&cobra.Command{
		Use:   "follow SB|RUN",
		Short: "Show a run from its start, and wait for its end",
		Long: `Show a run from its start, and wait for its end. A sandbox stands for its latest run.
Ctrl-C leaves the run going. The exit status is 0 only if the run succeeded.`,
		Example:           "  hangar sb follow app",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			run, err := c.AgentRun(ctx, args[0])
			if err != nil {
				return err
			}
			if run.Interactive && run.State == client.RunRunning {
				a.say("hangar: waiting until the interface of %s is closed; `hangar sb attach %s` shows it", run.Harness, run.Sandbox)
			}
			return a.newRunView().follow(ctx, a.persistent(ctx, c), run.ID)
		}),
	})
}

func (a *app) cancelRun() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:               "cancel SB|RUN",
		Short:             "End an agent's run or interface, and all that it started",
		Example:           "  hangar sb cancel app",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			run, err := c.CancelRun(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(run, func(w io.Writer) { fmt.Fprintln(w, summary(run)) })
		}),
	})
}
