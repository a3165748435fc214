package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/steps"
	"github.com/hangar/hangar/internal/fault"
)

type verifyResult struct {
	Passed   bool    `json:"passed"`
	ExitCode int     `json:"exit_code"`
	Seconds  float64 `json:"seconds"`
}

func (a *app) verify() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "verify SB",
		Short: "Restart a sandbox's terminals and run its verify command",
		Long: `Restart a sandbox's terminals, so that none serves old code, and run its verify
command. It exits 1 if that fails. With --json the command's output goes to
standard error.`,
		Example:           "  hangar sb verify app",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			session, err := c.Verify(ctx, args[0], a.stderr)
			if err != nil {
				return err
			}
			began, output := time.Now(), a.stdout
			if a.json {
				output = a.stderr
			}
			_ = session.CloseWrite() // it has no input; a lost connection shows in Wait
			exit, err := session.Wait(output)
			if err != nil {
				return err
			}
			result := verifyResult{Passed: exit.Code == 0, ExitCode: exit.Code, Seconds: time.Since(began).Seconds()}
			if err := a.print(result, func(io.Writer) {}); err != nil {
				return err
			}
			if !result.Passed {
				return fault.Failed.Errorf("verify failed with status %d", exit.Code).Hint("Look into it with `hangar sb shell %s`.", args[0])
			}
			a.say("hangar: verify passed in %s", steps.Duration(result.Seconds))
			return nil
		}),
	})
}
