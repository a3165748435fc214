package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/steps"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git/worktree"
	"github.com/hangar/hangar/internal/plain"
)

// order is a sandbox as the flags of up and sb create describe it.
type order struct {
	repo, environment, name, branch, provider string
	allow, copies                             []string
	ttl                                       duration
	wait, waitForBuild                        bool
}

func (o *order) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.name, "name", "", "the sandbox's `name` (default: the repo's)")
	flags.StringVar(&o.branch, "branch", "", "check out this `branch` (default: what is checked out, or a URL's default)")
	flags.StringVar(&o.provider, "provider", "", "`where` it runs (default: the server's HANGAR_PROVIDER)")
	flags.StringArrayVar(&o.allow, "allow", nil, "also let it reach this `host`, host:port or *.domain; repeatable")
	flags.StringArrayVar(&o.copies, "copy", nil, "place this ignored `file`, such as .env, before start; repeatable")
	flags.Var(&o.ttl, "ttl", "after this long unused, pause it on local and remove it elsewhere (default 4h)")
}

func (a *app) up() *cobra.Command {
	o := order{wait: true, waitForBuild: true}
	command := a.reports(&cobra.Command{
		Use:   "up [PATH|URL]",
		Short: "Make a sandbox in which a repo is installed and running",
		Long: `Make a sandbox in which a repo is installed and running, as its
.hangar/environment.yaml says. A repo with no such file is read from those that
it has: see hangar env import. A local repo comes with its history and its
uncommitted changes, and is never changed. Its install runs once, in a build
that later sandboxes start from.

It exits 0 only when the sandbox is ready. If a step fails it exits 1 and leaves
the sandbox to inspect.`,
		Example: `  hangar up
  hangar up ~/src/shop --name review --branch fix-cart --copy .env
  hangar up https://github.com/acme/shop --allow api.stripe.com`,
		Args: cobra.MatchAll(takes(0, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			o.repo = optional(args, ".")
			return a.place(ctx, c, o)
		}),
	})
	o.addFlags(command)
	command.Flags().StringVar(&o.environment, "env", "", "an environment's `name`, or the path of its file")
	return command
}

func (a *app) create() *cobra.Command {
	var o order
	command := a.reports(&cobra.Command{
		Use:   "create ENV",
		Short: "Make a sandbox of an environment, with or without a repo",
		Long:  "Make a sandbox of an environment, given by name or as a file.\nWithout --wait it returns while the sandbox is still starting. It never waits\nfor a build: with none at hand, install runs in the sandbox.",
		Example: `  hangar sb create host --wait
  hangar sb create ./debian.yaml --repo . --ttl 30m --json`,
		Args: takes(1, 1),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			o.environment = args[0]
			return a.place(ctx, c, o)
		}),
	})
	o.addFlags(command)
	command.Flags().StringVar(&o.repo, "repo", "", "a `path`, a git URL, or owner/name on GitHub")
	command.Flags().BoolVar(&o.wait, "wait", false, "wait until it is ready, and exit 1 if it is not")
	return command
}

func (a *app) retry() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:               "retry SB",
		Short:             "Run set-up again from the step that failed",
		Long:              "Run set-up again from the step that failed, and wait as `hangar up` does.\nIt also waits for a sandbox that is starting, and starts one that has stopped.",
		Example:           "  hangar sb allow app cdn.example.com && hangar sb retry app",
		Args:              takes(1, 1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			began := time.Now()
			sandbox, err := c.RetrySandbox(ctx, args[0])
			if err != nil {
				return err
			}
			return a.follow(ctx, c, sandbox, steps.New(a.stderr), began)
		}),
	})
}

func (a *app) place(ctx context.Context, c *client.Client, o order) error {
	began, display := time.Now(), steps.New(a.stderr)
	defer display.Close()
	request, err := o.request(ctx)
	if err != nil {
		return err
	}
	var author sync.WaitGroup // git is asked while the repo is read
	if o.repo != "" {
		author.Go(func() { request.Author = worktree.Author(ctx, o.repo) })
	}
	var sandbox *client.Sandbox
	create := func(ctx context.Context) (err error) {
		author.Wait()
		sandbox, err = c.CreateSandbox(ctx, request)
		return err
	}
	switch {
	case o.repo == "":
		err = create(ctx)
	case worktree.IsURL(o.repo):
		request.Repo = o.repo
		err = display.Run(ctx, "fetch", create)
	default:
		err = display.Run(ctx, "upload", func(ctx context.Context) (err error) {
			request.Branch = ""
			if request.Upload, err = worktree.Upload(ctx, c, o.repo, o.branch, request.Copies...); err != nil {
				return err
			}
			return create(ctx)
		})
	}
	if err != nil {
		return err
	}
	display.Say(importSummary(sandbox))
	if o.wait {
		return a.follow(ctx, c, sandbox, display, began)
	}
	display.Close()
	return a.print(sandbox, func(w io.Writer) {
		fmt.Fprintf(w, "%s is %s. `hangar sb get %[1]s` shows how far it is.\n", sandbox.Name, stateText(sandbox))
	})
}

// request reads all that the order names, but for the repo itself.
func (o order) request(ctx context.Context) (request client.CreateSandbox, err error) {
	request = client.CreateSandbox{
		Name: o.name, Branch: o.branch, Provider: o.provider, Allow: o.allow, TTLSeconds: o.ttl.wholeSeconds(), WaitForBuild: o.waitForBuild,
	}
	if request.Environment, request.EnvironmentFile, err = nameOrFile(o.environment); err != nil {
		return request, err
	}
	request.Copies, err = worktree.ReadCopies(ctx, o.repo, o.copies)
	return request, err
}

// follow shows a sandbox's set-up to its end, and then how it stands.
func (a *app) follow(ctx context.Context, c *client.Client, started *client.Sandbox, display *steps.Display, began time.Time) error {
	var told string
	sandbox, err := c.WatchSandbox(ctx, started.ID, func(s *client.Sandbox) {
		if waits := plain.Line(s.WaitsFor.String()); waits != "" && waits != told {
			told = waits
			display.Say(s.Name + " is waiting for " + waits + ".\n")
		}
		display.Show(s.Steps...)
	})
	display.Close()
	const next = "Follow it with `hangar sb retry %[1]s`, look inside with `hangar sb shell %[1]s`, or end it with `hangar sb rm %[1]s`."
	switch {
	case ctx.Err() != nil:
		return exitError{interruptedStatus, fault.Failed.Errorf("interrupted; %s goes on starting", started.Name).Hint(next, started.Name)}
	case err != nil:
		return fault.Failed.Errorf("%w", err).Hint(next, started.Name)
	}
	return a.conclude(ctx, c, sandbox, began)
}

// conclude says how a sandbox stands after its set-up, and fails unless it is ready.
func (a *app) conclude(ctx context.Context, c *client.Client, sandbox *client.Sandbox, began time.Time) error {
	if !sandbox.Ready {
		var trouble strings.Builder
		writeInfo(&trouble, sandbox)
		a.say("%s", trouble.String())
	}
	var previews []client.Preview
	if sandbox.Ready && len(sandbox.Ports) > 0 && !a.json {
		previews, _ = c.Previews(ctx, sandbox.ID) // they may be off, and `sb forward` is offered anyway
	}
	if err := a.print(sandbox, func(w io.Writer) { writeOutcome(w, sandbox, previews, time.Since(began)) }); err != nil || sandbox.Ready {
		return err
	}
	return exitError{status: fault.Failed.ExitStatus()}
}
