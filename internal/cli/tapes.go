package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

const aboutTapeRef = "RUN is a run's id, or a sandbox's name for its newest tape. Calls outside any run are on a tape that has the sandbox's id."

func (a *app) tapeCommands() *cobra.Command {
	return group("tape", "Read the model calls that were recorded", a.tapeList(), a.tapeShow(), a.tapeVerify())
}

func (a *app) tapeList() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "ls [SB]", Aliases: []string{"list"}, Short: "List tapes, newest first",
		Args: cobra.MatchAll(takes(0, 1), firstNotEmpty), ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			tapes, err := c.Tapes(ctx, optional(args, ""))
			if err != nil {
				return err
			}
			return a.print(tapes, func(w io.Writer) {
				if len(tapes) == 0 {
					a.say("There are no tapes. Calls are recorded where the environment has `model_gateway: record`.")
					return
				}
				fmt.Fprintln(w, "ID\tOF\tSANDBOX\tOWNER\tCALLS\tCOST\tSIZE\tSTARTED")
				for _, t := range tapes {
					of := "a run"
					if t.Run == "" {
						of = "no run"
					}
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t$%.4f\t%s\t%s\n",
						t.ID, of, t.Sandbox, t.Owner, t.CallCount, t.Usage.CostUSD, humanize.Bytes(uint64(t.Bytes)), plain.When(t.StartedAt))
				}
			})
		}),
	})
}

func (a *app) tapeShow() *cobra.Command {
	var all bool
	command := a.reports(&cobra.Command{
		Use: "show RUN", Short: "Print a tape as a conversation", Long: "Print a tape as a conversation, if it is intact.\n" + aboutTapeRef,
		Example: "  hangar tape show app\n  hangar tape show 4kq2x7mzp3ab --json",
		Args:    cobra.MatchAll(takes(1, 1), firstNotEmpty), ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			transcript, err := c.Transcript(ctx, args[0])
			if err != nil {
				return err
			}
			return a.printText(transcript, conversation(transcript, all))
		}),
	})
	command.Flags().BoolVar(&all, "all", false, "also print system prompts, what the harness added, and the model's thinking")
	return command
}

var speakers = map[client.TapeEventKind]string{
	client.TapeContext: "context", client.TapePrompt: "user", client.TapeThinking: "thinking",
	client.TapeText: "model", client.TapeToolCall: "tool", client.TapeToolResult: "result",
}

// conversation indents all that was said, so that none of it can pass for a heading or a speaker.
func conversation(t *client.Transcript, all bool) string {
	var out strings.Builder
	say := func(speaker, text string) {
		fmt.Fprintf(&out, "%-10s%s\n", speaker, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n          "))
	}
	for i, call := range t.Calls {
		fmt.Fprintf(&out, "Call %d, to %s: %s. %s\n", i+1, plain.Line(call.Model), call.State, tokensAndCost(call.Usage))
		for _, event := range call.Events {
			speaker := speakers[event.Kind]
			if event.Failed {
				speaker = "failure"
			}
			if all || event.Kind != client.TapeContext && event.Kind != client.TapeThinking {
				say(speaker, event.Tool+" "+event.Text)
			}
		}
		if call.State == client.CallFailed && call.Status >= 400 {
			say("error", fmt.Sprintf("HTTP %d: %s", call.Status, call.Error))
		} else if call.Error != "" {
			say("error", call.Error)
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "Tape %s, of %s. %s\n", t.ID, t.Sandbox, tokensAndCost(t.Usage))
	return out.String()
}

func tokensAndCost(u client.Usage) string {
	return fmt.Sprintf("Tokens: %d in, %d out, %d read from the cache and %d written to it. $%.4f",
		u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.CostUSD)
}

func (a *app) tapeVerify() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "verify RUN", Short: "Check that a tape is as it was written",
		Long: "Check that a tape is as it was written. If not, say where it differs, and exit 1.\n" + aboutTapeRef,
		Args: cobra.MatchAll(takes(1, 1), firstNotEmpty), ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			verdict, err := c.VerifyTape(ctx, args[0])
			if err != nil {
				return err
			}
			err = a.print(verdict, func(w io.Writer) {
				if verdict.Intact {
					fmt.Fprintf(w, "The tape %s is intact, in all its %d lines.\n", verdict.ID, verdict.Lines)
				}
			})
			if err != nil || verdict.Intact {
				return err
			}
			return fault.Failed.Errorf("the tape %s is not intact: %s", verdict.ID, verdict.Problem).
				Hint("Restore tapes/%s.jsonl in the server's data folder from a backup, or do not rely on it.", verdict.ID)
		}),
	})
}
