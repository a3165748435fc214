package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/steps"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git/worktree"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) jobCommands() *cobra.Command {
	return group("job", "Have an agent make a change, which hangar checks and delivers",
		a.submitJob(), a.listJobs(), a.getJob(), a.jobEvents(), a.jobDiff(), a.jobPull(), a.followUp(), a.approveJob(), a.cancelJob())
}

// jobOrder is a job as the flags of run and job submit describe it.
type jobOrder struct {
	client.SubmitJob
	repo, environment string
}

func (o *jobOrder) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.repo, "repo", ".", "a `path`, a git URL, or owner/name on GitHub")
	flags.StringVar(&o.BaseBranch, "branch", "", "start from this `branch` (default: what is checked out, or a URL's default)")
	flags.StringVar(&o.environment, "env", "", "an environment's `name`, or the path of its file")
	flags.StringVar(&o.Harness, "harness", "", "claude-code, codex, pi or antigravity (default: the environment's, or the first with a credential)")
	flags.StringVar(&o.Model, "model", "", "a model's id, or balanced or frontier")
	flags.StringVar(&o.Verify, "verify", "", "the `command` that decides (default: the base branch's)")
	flags.StringVar((*string)(&o.Deliver), "deliver", "", "none, branch, draft_pr or pr (default: pr for a URL on GitHub, and else branch)")
	flags.StringVar(&o.IdempotencyKey, "idempotency-key", "", "a second job with this `key` is the first one")
	budgetFlags(command, &o.Budget)
}

func budgetFlags(command *cobra.Command, budget *client.JobBudget) {
	costFlag(command, &budget.MaxCostUSD, "job")
	command.Flags().IntVar(&budget.MaxTurns, "max-turns", 0, "prompt the agent at most this `often` in the whole job")
	command.Flags().Float64Var(&budget.MaxMinutes, "max-minutes", 0, "let its turns take this `long` together")
}

func (a *app) submit(ctx context.Context, c *persistent, o jobOrder, prompt string) (job *client.Job, err error) {
	request := o.SubmitJob
	request.IdempotencyKey, request.Author = cmp.Or(o.IdempotencyKey, rand.Text()), worktree.Author(ctx, o.repo)
	if request.Instructions, err = a.prompt(ctx, prompt); err != nil {
		return nil, err
	}
	if request.Environment, request.EnvironmentFile, err = nameOrFile(o.environment); err != nil {
		return nil, err
	}
	return a.queue(ctx, c, o.repo, o.BaseBranch, o.Deliver, func(ctx context.Context, from jobSource) (*client.Job, error) {
		request.Repo, request.Upload, request.BaseBranch = from.url, from.upload, from.branch
		return c.SubmitJob(ctx, request)
	})
}

// jobSource is a repo as the server is told of it: a URL and a branch, or an upload.
type jobSource struct {
	url, branch string
	upload      *client.Upload
}

// queue sends the repo if it is a local one, and then makes a request that is safe to repeat.
func (a *app) queue(ctx context.Context, c *persistent, repo, branch string, mode client.DeliveryMode, request func(context.Context, jobSource) (*client.Job, error)) (job *client.Job, err error) {
	if !worktree.IsURL(repo) && mode != client.DeliverNone {
		if err := worktree.CheckTakesBranch(ctx, repo); err != nil {
			return nil, err
		}
	}
	display := steps.New(a.stderr)
	defer display.Close()
	err = display.Run(ctx, "submit", func(ctx context.Context) (err error) {
		var from jobSource
		if worktree.IsURL(repo) {
			from.url, from.branch = repo, branch
		} else if from.upload, err = worktree.Upload(ctx, c.Client, repo, branch); err != nil {
			return err
		}
		return c.retry(ctx, func() (err error) {
			job, err = request(ctx, from)
			return err
		})
	})
	return job, err
}

func (a *app) runJob() *cobra.Command {
	var o jobOrder
	command := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Go from a prompt to a verified branch",
		Long: `Have an agent make a change in a sandbox of the repo, and show what it does.
hangar then runs verify on its commit in a fresh sandbox, gives a failure back to
the agent, and delivers the commit: to a local repo as the branch hangar/JOB.
A PROMPT of - is read from standard input.

Ctrl-C cancels the job. A lost connection does not. The exit status is 0 only if
the job succeeded, and 3 if it waits for a person.`,
		Example: `  hangar run "Add a search box, with a test"
  hangar run --repo acme/shop --deliver draft_pr --max-cost-usd 5 - < task.md`,
		Args: takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			p := a.persistent(ctx, c)
			job, err := a.submit(ctx, p, o, args[0])
			if err != nil {
				return err
			}
			return a.seeThrough(ctx, p, job)
		}),
	}
	o.addFlags(command)
	return a.streams(command)
}

// seeThrough shows a job until it rests, which an interrupt brings about.
func (a *app) seeThrough(ctx context.Context, c *persistent, job *client.Job) error {
	a.say("Job %s, with %s in %s.", job.ID, cmp.Or(job.Harness, "no agent yet"), job.Environment)
	view := a.newJobView()
	if err := view.follow(ctx, c, job.ID, true); ctx.Err() == nil {
		return err
	}
	// The first interrupt has come, and a second gives up.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a.say("hangar: cancelling the job")
	if _, err := c.CancelJob(ctx, job.ID); err != nil {
		return exitError{interruptedStatus, fault.Failed.Errorf("the job may still be going: %w", err).Hint("End it with `hangar job cancel %s`.", job.ID)}
	}
	if view.follow(ctx, c, job.ID, true) != nil {
		return exitError{status: interruptedStatus}
	}
	return nil
}

func (a *app) submitJob() *cobra.Command {
	var o jobOrder
	command := &cobra.Command{
		Use:     "submit PROMPT",
		Short:   "Queue a job, as run does, and return at once",
		Example: `  hangar job submit --repo acme/shop "Upgrade to React 20"`,
		Args:    takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			return a.acknowledge(a.submit(ctx, a.persistent(ctx, c), o, args[0]))
		}),
	}
	o.addFlags(command)
	return a.reports(command)
}

// acknowledge says how a job stands after a command that does not wait for it.
func (a *app) acknowledge(job *client.Job, err error) error {
	if err != nil {
		return err
	}
	return a.print(job, func(w io.Writer) {
		if job.State.Active() {
			fmt.Fprintf(w, "Job %s is %s. Follow it with `hangar job events %[1]s -f`.\n", job.ID, job.State)
		} else {
			fmt.Fprintln(w, jobOutcome(job, nil))
		}
	})
}

func (a *app) listJobs() *cobra.Command {
	var limit int
	command := a.reports(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List jobs, newest first", Args: takes(0, 0),
		RunE: a.calls(func(ctx context.Context, c *client.Client, _ []string) error {
			jobs, err := c.Jobs(ctx, limit)
			if err != nil {
				return err
			}
			return a.print(jobs, func(w io.Writer) {
				if len(jobs) == 0 {
					fmt.Fprintln(w, "There are no jobs. Start one in a repo with `hangar run PROMPT`.")
					return
				}
				fmt.Fprintln(w, "JOB\tSTATE\tOWNER\tREPO\tCHANGED\tTITLE")
				for _, job := range jobs {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", job.ID, job.State, job.Owner, plain.Line(job.Repo), plain.When(job.UpdatedAt), plain.Line(job.Title))
				}
			})
		}),
	})
	command.Flags().IntVarP(&limit, "limit", "n", 50, "list at most this many")
	return command
}

func (a *app) getJob() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "get ID", Short: "Describe a job, with its check and its delivery", Args: takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			job, err := c.Job(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(job, func(w io.Writer) { writeJob(w, job) })
		}),
	})
}

func (a *app) jobEvents() *cobra.Command {
	var follow bool
	command := a.streams(&cobra.Command{
		Use: "events ID", Short: "Show what has happened in a job", Args: takes(1, 1),
		Long: "Show what has happened in a job. With -f it waits and exits as `hangar run` does,\nbut Ctrl-C leaves the job going.",
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			return a.newJobView().follow(ctx, a.persistent(ctx, c), args[0], follow)
		}),
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until it has ended or waits for a person")
	return command
}

func (a *app) followUp() *cobra.Command {
	request := client.FollowUp{IdempotencyKey: rand.Text()}
	command := a.reports(&cobra.Command{
		Use: "follow-up ID TEXT", Short: "Answer a job's question, or give it more to do", Args: takes(2, 2),
		Long:    "Give a job's agent another prompt. What comes of it is checked, and added to the\nsame branch. A TEXT of - is read from standard input.",
		Example: `  hangar job follow-up k3v7q2m9x4ta "Use the existing Button component"`,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if request.Text, err = a.prompt(ctx, args[1]); err != nil {
				return err
			}
			return a.acknowledge(c.FollowUpJob(ctx, args[0], request))
		}),
	})
	budgetFlags(command, &request.Budget)
	return command
}

func (a *app) approveJob() *cobra.Command {
	var request client.ApproveJob
	command := a.reports(&cobra.Command{
		Use: "approve ID", Short: "Let a job deliver its commit, or try a failed delivery again", Args: takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			return a.acknowledge(c.ApproveJob(ctx, args[0], request))
		}),
	})
	command.Flags().StringVar(&request.Commit, "commit", "", "only if its commit is still the one with this full `id`")
	return command
}

func (a *app) cancelJob() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "cancel ID", Short: "End a job, and keep what its agent has done", Args: takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			return a.acknowledge(c.CancelJob(ctx, args[0]))
		}),
	})
}
