package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) tokenCommands() *cobra.Command {
	return group("token", "Make and end tokens for the API", a.tokenCreate(), a.tokenList(), a.tokenRevoke())
}

func (a *app) tokenCreate() *cobra.Command {
	var request client.CreateToken
	var ttl time.Duration
	command := a.reports(&cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token, and print it this once",
		Long:    "Make a token, and print it this once. It has no more rights, and no longer a life,\nthan the one that you use.",
		Example: "  hangar token create laptop\n  hangar token create ci --person ann --ttl 720h --json",
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("ttl") && ttl < time.Second {
				return fmt.Errorf("--ttl must be 1s or more")
			}
			return cobra.MatchAll(takes(1, 1), personNotEmpty)(command, args)
		},
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			request.Name, request.TTLSeconds = args[0], int64(ttl.Seconds())
			token, err := c.CreateToken(ctx, request)
			if err != nil {
				return err
			}
			if !a.json {
				a.say("This is %s's token %s, of the scope %s. It is not shown again.", token.Person, token.Name, token.Scope)
			}
			return a.print(token, func(w io.Writer) { fmt.Fprintln(w, token.Token) })
		}),
	})
	flags := command.Flags()
	flags.StringVar(&request.Person, "person", "", "the `name` of another person to make it for; for admins")
	flags.StringVar(&request.Scope, "scope", "user", "the `scope`: user or, for admins, admin, jobs or metrics")
	flags.DurationVar(&ttl, "ttl", 0, "how long it lasts, such as 720h (default: as long as yours)")
	return command
}

func (a *app) tokenList() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List your tokens or, for an admin, everyone's",
		Example: "  hangar token ls --json",
		Args:    takes(0, 0),
		RunE: a.calls(func(ctx context.Context, c *client.Client, _ []string) error {
			tokens, err := c.Tokens(ctx)
			if err != nil {
				return err
			}
			when := func(t time.Time) string {
				if t.IsZero() {
					return "never"
				}
				return plain.When(t)
			}
			return a.print(tokens, func(w io.Writer) {
				fmt.Fprintln(w, "ID\tNAME\tPERSON\tSCOPE\tMADE\tUSED\tEXPIRES")
				for _, t := range tokens {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Name, t.Person, t.Scope, when(t.CreatedAt), when(t.UsedAt), when(t.ExpiresAt))
				}
			})
		}),
	})
}

func (a *app) tokenRevoke() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "revoke ID",
		Aliases: []string{"rm"},
		Short:   "End a token, and the sessions, links and streams that came of it",
		Example: "  hangar token revoke k3v7q2m4x6ab",
		Args:    cobra.MatchAll(takes(1, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			if strings.HasPrefix(args[0], "hgr_") { // which would end up in logs
				return fault.Invalid.Errorf("that is a token, and not its id").Hint("Find the id with `hangar token ls`, or with `hangar whoami` while you use it.")
			}
			token, err := c.RevokeToken(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(token, func(w io.Writer) { fmt.Fprintf(w, "Revoked %s's token %s.\n", token.Person, token.Name) })
		}),
	})
}
