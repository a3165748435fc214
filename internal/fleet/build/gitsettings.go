package build

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/link"
)

// This file keeps out of a build all by which install could have git run a program later.

const maxGitSettings = 1 << 20

// gitSettingsFiles are kept as the image had them, since git runs programs that they name.
var gitSettingsFiles = []string{link.Home + "/.gitconfig", link.Home + "/.config/git/config"}

// In any repo that install cloned, and in its submodules.
var (
	gitHooks  = regexp.MustCompile(`/\.git/(modules/.+/)?hooks(/|$)`)
	gitConfig = regexp.MustCompile(`/\.git/(modules/.+/)?config(\.worktree)?$`)
)

// harmless is the keys that only describe a clone, by section.
var harmless = map[string][]string{
	"core":       {"repositoryformatversion", "filemode", "bare", "logallrefupdates", "worktree", "sparsecheckout", "sparsecheckoutcone"},
	"extensions": {"objectformat", "partialclone", "refstorage", "worktreeconfig"},
	"remote":     {"url", "fetch", "promisor", "partialclonefilter"},
	"branch":     {"remote", "merge"},
	"submodule":  {"url", "active"},
}

// The forms in which git itself writes a section and a plain value.
var (
	sectionLine = regexp.MustCompile(`^\[([a-z]+)( "[^"\\]*")?\]$`)
	valueLine   = regexp.MustCompile(`^\t([A-Za-z]+) = [^"\\]*$`)
)

// harmlessSettings drops every line that it does not know.
func harmlessSettings(config []byte) (kept []byte) {
	var keys []string
	for line := range strings.SplitSeq(string(config), "\n") {
		section, value := sectionLine.FindStringSubmatch(line), valueLine.FindStringSubmatch(line)
		if section != nil {
			keys = harmless[section[1]]
		}
		if section != nil && keys != nil || value != nil && slices.Contains(keys, strings.ToLower(value[1])) {
			kept = append(kept, line+"\n"...)
		}
	}
	return kept
}

// readGitSettings returns those of gitSettingsFiles that the sandbox has.
func readGitSettings(ctx context.Context, conn *link.Conn) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, name := range gitSettingsFiles {
		var content bytes.Buffer
		exit, err := conn.Run(ctx, link.Command{Args: link.Args{"cat", name}, Dir: "/"}, nil, git.LimitWriter(&content, maxGitSettings, name), nil)
		if err != nil {
			return nil, err
		} else if exit.Code == 0 {
			files[name] = content.Bytes()
		}
	}
	return files, nil
}
