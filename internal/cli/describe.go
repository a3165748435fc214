package cli

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/cli/steps"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/spec"
)

// writeOutcome says how set-up ended, what is running and what to type next.
func writeOutcome(w io.Writer, s *client.Sandbox, previews []client.Preview, took time.Duration) {
	if s.Unisolated {
		fmt.Fprintf(w, "\n%s is not isolated: its commands have the files, processes and network of the server's own user, and can read hangar's keys.\n", s.Name)
	}
	if s.Worktree {
		fmt.Fprintln(w, "It is a worktree, and so can change your repo's branches, hooks and settings.")
	}
	switch {
	case s.State != client.Running:
		fmt.Fprintf(w, "%s is not running: its state is %s.\n", s.Name, s.State)
		return
	case !s.Ready:
		fmt.Fprintf(w, "%s is running, but not ready. Look inside with `hangar sb shell %[1]s`, or end it with `hangar sb rm %[1]s`.\n", s.Name)
		return
	}
	from := ""
	if s.Stage != "" {
		from = ", from " + origin(s)
	}
	fmt.Fprintf(w, "\n%s is ready after %s%s.\n", s.Name, steps.Duration(took.Seconds()), from)
	if hasOnlyACheckout(s) {
		fmt.Fprintf(w, "Nothing was installed or started. Say how in %s, or have agents write that with `hangar env setup`.\n", spec.RepoFilePath)
	}
	writeProcesses(w, s)
	writeInfo(w, s)
	if len(previews) > 0 {
		fmt.Fprintln(w)
		writePreviews(w, previews)
	}

	fmt.Fprintln(w, "\nNext:")
	next := func(command, purpose string) { fmt.Fprintf(w, "  hangar sb %s %s\t%s\n", command, s.Name, purpose) }
	if len(previews) > 0 {
		next("preview", "get new links")
	}
	if len(s.Ports) > 0 {
		next("forward", fmt.Sprintf("reach it at http://127.0.0.1:%d", s.Ports[0].Port))
	}
	next("attach", "open a coding agent in it")
	next("shell", "open a shell in "+s.Dir)
	if s.Verify != "" {
		next("verify", "run "+plain.Cut(plain.Line(strings.TrimSpace(s.Verify)), 50))
	}
	if s.Repo != "" {
		next("pull", "bring its work back as the branch hangar/"+s.Name)
	}
	next("rm", "remove it")
}

// hasOnlyACheckout reports whether a new sandbox has a repo that nothing says how to set up or check.
func hasOnlyACheckout(s *client.Sandbox) bool {
	ranScript := slices.ContainsFunc(s.Steps, func(step client.Step) bool {
		return slices.Contains(spec.Steps, step.Name)
	})
	return s.Repo != "" && s.ForkOf == "" && s.EnvBuild == nil && !ranScript && len(s.Processes) == 0 && s.Verify == ""
}

// writeFields takes names and values in turn, and leaves out what has no value.
func writeFields(w io.Writer, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			fmt.Fprintf(w, "%s\t%s\n", pair[0], plain.Line(pair[1]))
		}
	}
}

// marked adds to a sandbox's environment what sets it apart from the usual.
func marked(environment string, s *client.Sandbox) string {
	switch {
	case s.Unisolated:
		return environment + " (not isolated)"
	case s.Heavy:
		return environment + " (heavy, " + s.Profile + ")"
	case s.Profile != "":
		return environment + " (" + s.Profile + ")"
	}
	return environment
}

// stateText also says what a sandbox waits for.
func stateText(s *client.Sandbox) string {
	if s.State == client.Waiting {
		return "waiting for " + plain.Line(s.WaitsFor.String())
	}
	return s.Standing()
}

// origin says what a sandbox started from.
func origin(s *client.Sandbox) string {
	switch {
	case s.StartedFrom == "pool":
		return "the warm pool"
	case s.Stage != "":
		return "the " + s.Stage + " snapshot"
	case s.StartedFrom == "snapshot":
		return "a snapshot of its parent"
	case s.StartedFrom == "build":
		return fmt.Sprintf("build %d (%s)", s.EnvBuild.Version, s.EnvBuild.ID)
	}
	return "its " + s.StartedFrom
}

func writeSandbox(w io.Writer, s *client.Sandbox) {
	folder := s.Dir
	if s.Worktree {
		folder += " (a worktree of the repo)"
	}
	writeFields(w,
		"Name", s.Name, "ID", s.ID, "State", stateText(s), "Owner", s.Owner,
		"Environment", marked(s.Environment+" on "+s.Provider, s), "Started from", origin(s), "Fork of", s.ForkOf,
		"Repo", s.Repo, "Branch", s.Branch, "Commit", s.Commit, "Folder", folder,
		"Created", plain.When(s.CreatedAt), "Expires", plain.When(s.ExpiresAt)+", unless it is used")

	fmt.Fprintln(w, "\nSet-up:")
	for _, step := range s.Steps {
		seconds := step.Seconds
		if step.State == client.StepRunning {
			seconds = time.Since(step.StartedAt).Seconds()
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", step.Name, step.State, steps.Duration(seconds), plain.Line(step.Detail))
	}
	writeProcesses(w, s)
	writeImport(w, s.Info.Import)
	writeInfo(w, s)
}

func writeProcesses(w io.Writer, s *client.Sandbox) {
	for i, p := range s.Processes {
		if i == 0 || p.Kind != s.Processes[i-1].Kind {
			fmt.Fprintf(w, "\n%s:\n", map[string]string{"service": "Services", "terminal": "Terminals", "desktop": "Desktop"}[p.Kind])
		}
		var facts []string
		if p.Port != 0 {
			facts = append(facts, fmt.Sprintf("port %d", p.Port))
		}
		if p.PID != 0 {
			facts = append(facts, fmt.Sprintf("pid %d", p.PID))
		}
		if p.Restarts > 0 {
			facts = append(facts, english.Plural(p.Restarts, "restart", ""))
		}
		if p.Ready {
			p.State = "ready"
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", p.Name, p.State, strings.Join(facts, ", "))
	}
}

func writeWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(w, "\nWarning: %s\n", warning)
	}
}

func writeInfo(w io.Writer, s *client.Sandbox) {
	if s.EnvBuild != nil && s.EnvBuild.Reason != "" {
		fmt.Fprintf(w, "\nNote: %s.\n", s.EnvBuild.Reason)
	}
	writeWarnings(w, s.Info.Warnings)
	for _, failure := range s.Info.SetupFailures {
		fmt.Fprintf(w, "\nFailed at %s: %s\n", failure.Step, failure.Message)
		for line := range strings.Lines(failure.Output) {
			fmt.Fprintf(w, "  | %s\n", plain.Line(line))
		}
		if failure.Hint != "" {
			fmt.Fprintln(w, failure.Hint)
		}
	}
	writeRefusals(w, s.Name, s.Info.EgressRefusals)
	writeWaiting(w, s.Info.Requests)
}

func writeRefusals(w io.Writer, sandbox string, refusals []client.Refusal) {
	if len(refusals) == 0 {
		return
	}
	fmt.Fprintln(w, "\nRefused hosts:")
	for _, refusal := range refusals {
		host := refusal.Host
		if refusal.Port != 0 {
			host = net.JoinHostPort(host, strconv.Itoa(int(refusal.Port)))
		}
		fmt.Fprintf(w, "  %s: %s\n", host, refusal.Reason)
	}
	fmt.Fprintf(w, "Allow one with `hangar sb allow %s HOST`, or next time with `hangar up --allow HOST`.\n", sandbox)
}
