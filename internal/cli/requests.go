package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) requestCommands() *cobra.Command {
	return group("requests", "Decide on the hosts and secrets that agents ask for", a.requestList(), a.requestApprove(), a.requestDeny())
}

func (a *app) requestList() *cobra.Command {
	var all bool
	command := a.reports(&cobra.Command{
		Use:               "ls [SB]",
		Aliases:           []string{"list"},
		Short:             "List the requests that wait for you",
		Example:           "  hangar requests ls\n  hangar requests ls app --all",
		Args:              takes(0, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			requests, err := c.Requests(ctx, optional(args, ""), all)
			if err != nil {
				return err
			}
			return a.print(requests, func(w io.Writer) {
				if len(requests) == 0 {
					a.say("No request waits.")
					return
				}
				fmt.Fprintln(w, "ID\tSANDBOX\tOWNER\tKIND\tFOR\tSTATE\tASKED\tWHY")
				for _, r := range requests {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, r.Sandbox, r.Owner, r.Kind, r.Target, r.State, plain.When(r.CreatedAt), r.Why)
				}
			})
		}),
	})
	command.Flags().BoolVar(&all, "all", false, "also those that have been decided")
	return command
}

func (a *app) requestApprove() *cobra.Command {
	var approval client.Approval
	command := a.reports(&cobra.Command{
		Use:   "approve ID [--cred NAME]",
		Short: "Give a sandbox the host or the secret that it asked for",
		Long: `Give a sandbox the host or the secret that it asked for, for as long as it lives.
A secret takes a credential: your own, or one of the team's that you may use.
All that runs in the sandbox can then read it.`,
		Example: "  hangar requests approve k3x9q2mf7abc\n  hangar requests approve k3x9q2mf7abc --cred stripe-test",
		Args:    cobra.MatchAll(takes(1, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			r, err := c.ApproveRequest(ctx, args[0], approval)
			if err != nil {
				return err
			}
			return a.print(r, func(w io.Writer) {
				if r.Kind == client.RequestEgress {
					fmt.Fprintf(w, "%s may now reach %s.\n", r.Sandbox, r.Target)
				} else {
					fmt.Fprintf(w, "Later commands and runs in %s have the credential %s as %s.\n", r.Sandbox, r.Credential, r.Target)
				}
			})
		}),
	})
	command.Flags().StringVar(&approval.Credential, "cred", "", "for a secret, the credential's `name`")
	return command
}

func (a *app) requestDeny() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "deny ID",
		Short:   "Refuse a request; its sandbox can't ask for that again",
		Example: "  hangar requests deny k3x9q2mf7abc",
		Args:    cobra.MatchAll(takes(1, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			r, err := c.DenyRequest(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(r, func(w io.Writer) {
				fmt.Fprintf(w, "Denied %s to %s, which can't ask for it again.\n", r.Target, r.Sandbox)
			})
		}),
	})
}

// writeWaiting tells of requests that nobody has decided, and how to.
func writeWaiting(w io.Writer, requests []client.Request) {
	for _, r := range requests {
		what, flag := "the host", ""
		if r.Kind == client.RequestSecret {
			what, flag = "the secret", " --cred NAME"
		}
		fmt.Fprintf(w, "\n%s asks for %s %s: %q\n", r.Sandbox, what, r.Target, r.Why)
		fmt.Fprintf(w, "Answer with `hangar requests approve %s%s` or `hangar requests deny %[1]s`.\n", r.ID, flag)
	}
}
