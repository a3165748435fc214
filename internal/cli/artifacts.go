package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

func (a *app) artifactCommands() *cobra.Command {
	command := group("artifact", "Fetch the screenshots, recordings and files that sandboxes handed over",
		a.artifactList(), a.artifactGet(), a.artifactRemove(), a.artifactLink(), a.artifactMarkdown())
	command.Aliases = []string{"artifacts"}
	return command
}

func (a *app) artifactList() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "ls [SB]", Aliases: []string{"list"}, Short: "List artifacts, newest first",
		Args: cobra.MatchAll(takes(0, 1), firstNotEmpty), ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			artifacts, err := c.Artifacts(ctx, optional(args, ""))
			if err != nil {
				return err
			}
			return a.print(artifacts, func(w io.Writer) {
				if len(artifacts) == 0 {
					a.say(noArtifacts)
					return
				}
				fmt.Fprintln(w, "ID\tNAME\tSIZE\tSANDBOX\tOWNER\tMADE")
				for _, f := range artifacts {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", f.ID, f.Name, humanize.Bytes(uint64(f.Size)), f.Sandbox, f.Owner, plain.When(f.CreatedAt))
				}
			})
		}),
	})
}

const noArtifacts = "There are no artifacts. In a sandbox, `hangar-agent artifact PATH` or `hangar-agent screenshot` makes one."

func (a *app) artifactGet() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "get ID [PATH]", Short: "Save an artifact",
		Long:    "Save an artifact as PATH, or under its own name if PATH is a folder or is left out.\nIt replaces no file. With - for PATH, it goes to standard output as it is.",
		Example: "  hangar artifact get 4kq2x7mzp3ab\n  hangar artifact get 4kq2x7mzp3ab - | tar xz",
		Args:    cobra.MatchAll(takes(1, 2), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			artifact, err := c.Artifact(ctx, args[0])
			if err != nil {
				return err
			}
			content, err := c.ArtifactContent(ctx, artifact.ID)
			if err != nil {
				return err
			}
			defer content.Close()
			path := optional(args[1:], ".")
			if path == "-" {
				_, err := io.Copy(a.stdout, content)
				return err
			}
			if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(path, "/") {
				path = filepath.Join(path, filepath.Base(filepath.Join("/", artifact.Name)))
			}
			if err := saveNew(path, content); err != nil {
				return err
			}
			return a.print(struct {
				*client.Artifact
				Path string `json:"path"`
			}{artifact, path}, func(w io.Writer) { fmt.Fprintln(w, path) })
		}),
	})
}

// saveNew follows no link at path, and leaves nothing if it fails.
func saveNew(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fault.Conflict.Errorf("%s exists", path).Hint("Remove it, or give another path.")
	} else if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

func (a *app) artifactRemove() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "rm ID", Aliases: []string{"remove"}, Short: "Delete an artifact, and so end its links",
		Args: cobra.MatchAll(takes(1, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			removed, err := c.RemoveArtifact(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(removed, func(io.Writer) { a.say("Deleted %s.", removed.Name) })
		}),
	})
}

func (a *app) artifactLink() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "link ID", Short: "Print a signed link, which anyone who has it can open",
		Args: cobra.MatchAll(takes(1, 1), firstNotEmpty),
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			link, err := c.LinkArtifact(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(link, func(w io.Writer) {
				fmt.Fprintln(w, link.URL)
				a.say("Anyone who has this link and can reach the server can open it, until %s.", link.ExpiresAt.Local().Format("2 January 15:04"))
			})
		}),
	})
}

func (a *app) artifactMarkdown() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "markdown SB", Short: "List a sandbox's artifacts for the body of a pull request",
		Args: cobra.MatchAll(takes(1, 1), firstNotEmpty), ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			list, err := c.ArtifactsMarkdown(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(list, func(w io.Writer) {
				if fmt.Fprint(w, list.Markdown); list.Markdown == "" {
					a.say(noArtifacts)
				}
			})
		}),
	})
}
