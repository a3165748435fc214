package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
)

func (a *app) egress() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "egress SB [HOST[:PORT]]",
		Short: "Show what a sandbox may reach, or which rule decides on a host",
		Long: `Show what a sandbox may reach, and what it was refused. With a host, say which
rule decides on it (on port 443 unless one is given), and exit 3 if it is refused.`,
		Example:           "  hangar sb egress app\n  hangar sb egress app db.example.com:5432",
		Args:              takes(1, 2),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) == 2 {
				return a.decide(ctx, c, args[0], args[1])
			}
			policy, err := c.Egress(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(policy, func(w io.Writer) {
				fmt.Fprintf(w, "Mode: %s\n", policy.Mode)
				for _, rule := range policy.Rules {
					fmt.Fprintf(w, "  %s\t%s %s\n", rule.Rule, rule.Origin, rule.Preset)
				}
				writeWarnings(w, policy.Warnings)
				writeRefusals(w, args[0], policy.Refusals)
			})
		}),
	})
}

func (a *app) decide(ctx context.Context, c *client.Client, ref, destination string) error {
	decision, err := c.DecideEgress(ctx, ref, destination)
	if err != nil {
		return err
	}
	if err := a.print(decision, func(w io.Writer) { fmt.Fprintf(w, "%s: %s\n", destination, decision.Reason) }); err != nil || decision.Allowed {
		return err
	}
	return exitError{status: fault.Blocked.ExitStatus()}
}

func (a *app) allow() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:               "allow SB RULE...",
		Short:             "Let a sandbox reach more hosts, from now on",
		Example:           "  hangar sb allow app api.stripe.com '*.sentry.io' db.example.com:5432",
		Args:              takes(2, -1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			policy, err := c.AllowEgress(ctx, args[0], client.Allow{Rules: args[1:]})
			if err != nil {
				return err
			}
			return a.print(policy, func(w io.Writer) { fmt.Fprintf(w, "%s may now reach %s.\n", args[0], strings.Join(args[1:], ", ")) })
		}),
	})
}
