package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/spec"
)

const failureLines = 20

// markFile lies beside the agent, where no step tidies up.
var markFile = path.Dir(link.AgentPath) + "/.mark"

// transient is what belongs to the sandbox that builds, and not in the image.
var transient = []string{
	link.AgentPath, markFile, link.Home + "/.hangar", "/tmp", "/var/lib/apt/lists",
	"/etc/hostname", "/etc/hosts", "/etc/resolv.conf",
}

// tidy leaves a step no more than it would find if those before it were cached.
// Root runs it, and the user may write to folders on the image's PATH.
const tidy = `PATH=/usr/bin:/bin; rm -rf /tmp/* /tmp/.[!.]* /var/lib/apt/lists/*`

var errTimeUp = errors.New("time is up")

// runScripts runs step first and the scripts that follow it, in one sandbox.
func (j *job) runScripts(stack image.Stack, first int) error {
	f := j.forge
	if len(f.slots) == cap(f.slots) {
		fmt.Fprintln(j.current.Load().journal, "waiting for other images to be built")
	}
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-j.ctx.Done():
		return context.Cause(j.ctx)
	}
	progress.Report(j.ctx, progress.Update{Detail: "starting a sandbox for " + j.order.Recipe.Steps[first].Name})
	ctx, cancel := context.WithTimeoutCause(j.ctx, f.Timeout, errTimeUp)
	defer cancel()
	at := first
	err := j.runFrom(ctx, stack, &at)
	if err == nil {
		return nil
	}
	return j.explain(ctx, at, err)
}

// runFrom leaves in at the step that it came to.
func (j *job) runFrom(ctx context.Context, stack image.Stack, at *int) error {
	f, steps := j.forge, j.order.Recipe.Steps
	start, err := f.Images.Finish(ctx, stack)
	if err != nil {
		return err
	}
	egress, err := withDefaultPresets(j.order.Egress)
	if err != nil {
		return err
	}
	order := instance.Order{Provider: j.order.Provider, RuntimeClass: j.order.RuntimeClass, Root: start.Root, Resources: j.order.Resources, AsRoot: true}
	return f.Instances.Borrow(ctx, order, &instance.Caretaker{Egress: egress}, link.Config{Env: start.Env, Dir: "/"}, func(conn *link.Conn) error {
		for ; ; *at++ {
			i := *at
			stack = stack.WithEnv(steps[i].Path, steps[i].Env)
			if err := j.runScript(ctx, conn, i, stack.Env(start)); err != nil {
				return err
			}
			stack = stack.With(j.current.Load().layer)
			if i+1 == len(steps) || steps[i+1].Script == "" || !j.advance(keyOf(stack, steps[i+1], j.order.Egress, nil)) {
				return nil
			}
		}
	})
}

func (j *job) runScript(ctx context.Context, conn *link.Conn, i int, env []string) (err error) {
	r, step := j.current.Load(), j.order.Recipe.Steps[i]
	fmt.Fprintln(r.journal, j.order.heading(i))
	run := func(command link.Command, stdout io.Writer) error {
		exit, err := conn.Run(ctx, command, nil, stdout, r.journal)
		if r.journal.flush(); err == nil && exit.Code != 0 {
			err = fmt.Errorf("exited with status %d", exit.Code)
		}
		return err
	}
	mark := link.Args{link.AgentPath, "tar", "--mark", markFile}
	for _, name := range transient {
		mark = append(mark, "--skip", name)
	}
	script := link.Command{Script: step.Script, Root: step.Root, Dir: link.Home, Env: slices.Concat(env, step.Vars)}
	if step.Root {
		script.Dir = "/"
	}
	for _, command := range []link.Command{{Script: tidy, Root: true}, {Args: mark, Root: true}, script} {
		if err := run(command, r.journal); err != nil {
			return err
		}
	}
	progress.Report(ctx, progress.Update{Detail: "keeping what " + step.Name + " wrote"})
	r.layer, err = j.forge.Images.PutLayer(r.key, func(w io.Writer) error {
		return run(link.Command{Args: link.Args{link.AgentPath, "tar", "--since", markFile}, Root: true}, w)
	})
	return err
}

// explain names the step that failed, with its last lines.
func (j *job) explain(ctx context.Context, i int, err error) error {
	hint := cmp.Or(fault.HintOf(err), "Mend the step and try again. Those before it will not run again.")
	if errors.Is(context.Cause(ctx), errTimeUp) {
		err, hint = fmt.Errorf("did not finish in %v", j.forge.Timeout), "Make it quicker, or raise HANGAR_ENV_BUILD_TIMEOUT_MINUTES."
	}
	output := j.current.Load().journal.last(failureLines)
	if _, own, found := strings.Cut(output, j.order.heading(i)); found {
		output = own
	} else if output != "" {
		output = "\n" + output
	}
	return fault.KindOf(err).Errorf("the image's step %s failed: %w%s", j.order.Recipe.Steps[i].Name, err, output).Hint("%s", hint)
}

// withDefaultPresets lets steps fetch packages even for an environment whose sandboxes reach nothing.
func withDefaultPresets(policy netpolicy.Policy) (netpolicy.Policy, error) {
	presets, err := netpolicy.NewPolicy(spec.Egress{}, netpolicy.Preset)
	if policy.Mode != spec.Allowlist && policy.Mode != spec.Open {
		return presets, err
	}
	policy.Rules = slices.Concat(presets.Rules, policy.Rules)
	return policy, err
}
