package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) credCommands() *cobra.Command {
	return group("cred", "Keep credentials, encrypted, for sandboxes and builds",
		a.credAdd(), a.credList(), a.credRemove(),
		a.credGrant("grant", "Let a person use one of the team's credentials", "may now use", (*client.Client).GrantCredential),
		a.credGrant("revoke", "Take back a grant", "has no grant of", (*client.Client).RevokeCredential))
}

func (a *app) credAdd() *cobra.Command {
	const kinds = "api_key, oauth_token, auth_file, git_token or generic"
	var request client.AddCredential
	command := a.reports(&cobra.Command{
		Use:   "add NAME --kind KIND",
		Short: "Store a credential, read from standard input",
		Long: `Store a credential. Its value comes from standard input, and is asked for without
echo on a terminal. One line ending and a byte order mark are dropped, except
from an auth_file. No command ever shows the value again.`,
		Example: `  hangar cred add npm --kind generic
  printenv NPM_TOKEN | hangar cred add npm --kind generic --team --replace
  gh auth token | hangar cred add github --kind git_token
  hangar cred add codex --kind auth_file --harness codex < auth.json`,
		Args: func(command *cobra.Command, args []string) error {
			if err := takes(1, 1)(command, args); err != nil {
				return fmt.Errorf("%w, with the value on standard input", err)
			}
			if !slices.Contains(client.CredentialKinds(), request.Kind) {
				return fmt.Errorf("--kind must be %s", kinds)
			}
			return nil
		},
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			request.Name = args[0]
			value, err := a.readSecret(ctx, request.Kind)
			if err != nil {
				return err
			}
			added, err := c.AddCredential(ctx, request, value)
			if err != nil {
				return err
			}
			return a.print(added, func(w io.Writer) {
				fmt.Fprintf(w, "Stored %s (%s, %s).\n", added.Name, credKind(*added), credScope(*added))
			})
		}),
	})
	flags := command.Flags()
	flags.StringVar((*string)(&request.Kind), "kind", "", "the `kind`: "+kinds)
	flags.StringVar(&request.Harness, "harness", "", "the `harness` that it signs in")
	flags.StringVar(&request.Host, "host", "", "the only `host` that a git_token is sent to (default github.com)")
	flags.StringVar(&request.Username, "username", "", "the `name` that goes with a git_token, if its host needs one")
	flags.BoolVar(&request.Team, "team", false, "make it the team's, which can be granted; for admins")
	flags.BoolVar(&request.Replace, "replace", false, "take the place of one of that name, and keep its grants")
	return command
}

func (a *app) credList() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List your credentials, and those of the team's that you may use",
		Example: "  hangar cred ls --json",
		Args:    takes(0, 0),
		RunE: a.calls(func(ctx context.Context, c *client.Client, _ []string) error {
			credentials, err := c.Credentials(ctx)
			if err != nil {
				return err
			}
			if len(credentials) == 0 && !a.json {
				a.say("There are no credentials. Store one with `hangar cred add NAME --kind KIND`.")
				return nil
			}
			for _, credential := range credentials {
				if credential.Locked {
					a.warn("%s is locked. The server needs the vault.key or HANGAR_VAULT_KEY that it was stored with.", credential.Name)
				}
			}
			return a.print(credentials, func(w io.Writer) {
				fmt.Fprintln(w, "NAME\tKIND\tHARNESS\tSCOPE\tGRANTED TO\tSTORED")
				for _, each := range credentials {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", each.Name, credKind(each), cell(each.Harness), credScope(each),
						cmp.Or(strings.Join(each.GrantedTo, ", "), "-"), plain.When(each.UpdatedAt))
				}
			})
		}),
	})
}

func credKind(credential client.Credential) string {
	if credential.Host != "" {
		return fmt.Sprintf("%s for %s", credential.Kind, credential.Host)
	}
	return string(credential.Kind)
}

func credScope(credential client.Credential) string {
	if credential.Team {
		return "team"
	}
	return "personal"
}

func (a *app) credRemove() *cobra.Command {
	var team, locked bool
	command := a.reports(&cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"remove"},
		Short:   "Remove a credential: your own, or else the team's",
		Example: "  hangar cred rm npm\n  hangar cred rm --locked",
		Args: func(command *cobra.Command, args []string) error {
			if locked && len(args) == 0 && !team {
				return nil
			} else if locked {
				return fmt.Errorf("usage: %s --locked", command.CommandPath())
			}
			return takes(1, 1)(command, args)
		},
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) (err error) {
			var result *client.RemovedCredentials
			if locked {
				result, err = c.RemoveLockedCredentials(ctx)
			} else {
				result, err = c.RemoveCredential(ctx, args[0], team)
			}
			if err != nil {
				return err
			}
			for _, warning := range result.Warnings {
				a.warn("%s", warning)
			}
			return a.print(result, func(w io.Writer) {
				fmt.Fprintf(w, "Removed %s.\n", cmp.Or(strings.Join(result.Removed, ", "), "nothing"))
			})
		}),
	})
	command.Flags().BoolVar(&team, "team", false, "the team's, even if you have one of that name")
	command.Flags().BoolVar(&locked, "locked", false, "everyone's that the server has lost the key of; for admins")
	return command
}

// credGrant makes grant or revoke.
func (a *app) credGrant(verb, short, outcome string, change func(*client.Client, context.Context, string, string) (*client.Credential, error)) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     verb + " NAME PERSON",
		Short:   short,
		Example: "  hangar cred " + verb + " sentry ann",
		Args:    takes(2, 2),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			credential, err := change(c, ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.print(credential, func(w io.Writer) { fmt.Fprintf(w, "%s %s %s.\n", args[1], outcome, credential.Name) })
		}),
	})
}
