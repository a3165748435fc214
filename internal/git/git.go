// Package git runs the git program, and holds the few routines that the CLI and
// the server share: capturing a work tree as a commit, moving objects as packs,
// and reading trees, submodules and LFS pointers.
//
// The routines work through an [Executor], so the same code serves a repo on
// this machine and one in a sandbox. They treat all output as untrusted.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/limit"
	"github.com/hangar/hangar/internal/plain"
)

const (
	maxOutput = 128 << 20 // of a command whose output is held in memory
	// maxRecords is for the same. Parsed, a record of two bytes takes as much memory as a real one.
	maxRecords = 2_000_000
	maxStderr  = 4 << 10 // the end is kept
)

// ErrMissing means that there is no git program where the repo is.
var ErrMissing = fault.Blocked.Errorf("git is not installed").Hint("Install git 2.30 or later and put it on the PATH.")

// Command is one run of git. Nil streams are empty or discarded.
type Command struct {
	Args           []string
	Env            []string // NAME=value; later entries win
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Executor runs git and returns its exit status, or why it has none.
type Executor func(context.Context, Command) (int, error)

// Local runs git on this machine, with Command.Env as its whole environment.
func Local(ctx context.Context, c Command) (int, error) {
	cmd := exec.CommandContext(ctx, "git", c.Args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, c.Env...), c.Stdin, c.Stdout, c.Stderr
	// In a session of its own it has no terminal to prompt on, and ends together
	// with its helpers. SIGTERM lets it remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	} else if errors.Is(err, exec.ErrNotFound) {
		return 0, ErrMissing
	} else if errors.Is(err, exec.ErrWaitDelay) {
		return 0, nil // git succeeded, and left a daemon that holds its standard error
	}
	return 0, err
}

// Repo is a way to run git on one repository. It is a value: the With methods
// return changed copies.
type Repo struct {
	Exec   Executor
	Dir    string
	Env    []string
	Config []string // name=value, as for git -c
	Memo   *Memo
}

// WithEnv adds variables.
func (r Repo) WithEnv(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// WithConfig adds settings, which outrank the repository's own.
func (r Repo) WithConfig(config ...string) Repo {
	r.Config = slices.Concat(r.Config, config)
	return r
}

// Run runs c. A status other than 0 is an [*Error].
func (r Repo) Run(ctx context.Context, c Command) error {
	name := c.Args[0]
	args := []string{"-C", r.Dir, "--no-optional-locks", "--no-replace-objects"}
	for _, setting := range slices.Concat([]string{"core.hooksPath=/dev/null", "core.fsmonitor=", "core.splitIndex=false", "gc.auto=0", "maintenance.auto=false"}, r.Config) {
		args = append(args, "-c", setting)
	}
	c.Args = append(args, c.Args...)
	c.Env = slices.Concat(r.Env, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0"}, c.Env)
	stderr := limit.Tail{Size: maxStderr}
	if c.Stderr == nil {
		c.Stderr = io.Discard
	}
	c.Stderr = io.MultiWriter(&stderr, c.Stderr)
	stdout := &recorder{to: c.Stdout}
	if c.Stdout != nil {
		c.Stdout = stdout
	}
	status, err := r.Exec(ctx, c)
	switch {
	case err == nil && status == 0:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stdout.err != nil:
		return stdout.err
	case err != nil:
		return err
	}
	return &Error{Command: name, Status: status, Message: summarize(stderr.String())}
}

// Feed runs git with input, and returns its output less the last newline.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	c := Command{Args: args, Stdout: LimitWriter(&out, maxOutput, "the output of git "+args[0])}
	if input != "" {
		c.Stdin = strings.NewReader(input)
	}
	err := r.Run(ctx, c)
	if bytes.Count(out.Bytes(), []byte{0})+bytes.Count(out.Bytes(), []byte{'\n'}) > maxRecords {
		return "", fault.Invalid.Errorf("git %s lists more than %d entries", args[0], maxRecords).Hint("Remove files, or list them in .gitignore.")
	}
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Output is Feed with no input.
func (r Repo) Output(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Stream runs git while consume reads its output.
func (r Repo) Stream(ctx context.Context, consume func(io.Reader) error, args ...string) error {
	return Pipe(func(w io.Writer) error { return r.Run(ctx, Command{Args: args, Stdout: w}) }, consume)
}

// Error is git's own account of a failure.
type Error struct {
	Command string
	Status  int
	Message string // one line, safe to print
}

func (e *Error) Error() string {
	if e.Message == "" {
		return fmt.Sprintf("git %s ended with status %d", e.Command, e.Status)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Message)
}

// Is makes git's report of a full disk match the system's.
func (e *Error) Is(target error) bool {
	return target == syscall.ENOSPC && (strings.Contains(e.Message, "No space left on device") || strings.Contains(e.Message, "Out of diskspace"))
}

// Said reports whether err is git's and holds one of the phrases.
func Said(err error, phrases ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.Message, phrase) })
}

// summarize joins the last lines of standard error, less progress and advice.
func summarize(stderr string) string {
	if len(stderr) >= maxStderr { // its first word is cut short, and part of a secret would not be masked
		stderr = strings.TrimLeftFunc(stderr, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	var lines []string
	for _, line := range strings.FieldsFunc(stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "fatal: "), "error: "))
		if line != "" && !strings.HasPrefix(line, "hint:") && !strings.Contains(line, "% (") {
			lines = append(lines, plain.Line(line))
		}
	}
	return strings.Join(lines[max(0, len(lines)-6):], "; ")
}

// records splits output whose records end with sep.
func records(output string, sep rune) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == sep })
}

// terminated joins items, ending each with sep.
func terminated(items []string, sep string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, sep) + sep
}

func unexpected(command string) error {
	return fmt.Errorf("git %s printed something unexpected", command)
}
