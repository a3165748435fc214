package build

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/link"
)

// cacheFolders are where package managers keep downloads, under the home folder.
var cacheFolders = []string{
	".cache", ".npm/_cacache", ".local/share/pnpm/store", ".yarn/berry/cache", ".bun/install/cache", "go/pkg/mod",
	".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches", ".gradle/wrapper", ".nuget/packages", ".composer/cache",
}

// inCache returns a layer's entry as a path from the home folder, if it is in a cache.
func inCache(entry string) (string, bool) {
	name, inHome := strings.CutPrefix("/"+entry, link.Home+"/")
	return name, inHome && slices.ContainsFunc(cacheFolders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
}

// seedCaches gives the sandbox the package caches of the line's active build.
// They come from a build's layer, so nothing that a person's sandbox wrote is among them.
func (w *workshop) seedCaches(ctx context.Context, conn *link.Conn) error {
	h, err := w.history(ctx, w.record.Line)
	last := h.active()
	if err != nil || last == nil || w.noCache {
		return err
	}
	w.output.note("restoring the package caches of build %d", last.Version)
	err = git.Pipe(
		func(to io.Writer) error {
			from, err := w.layer(last).Uncompressed()
			if err != nil {
				return err
			}
			defer from.Close()
			return copyCaches(tar.NewWriter(to), from)
		},
		func(caches io.Reader) error { return agentTar(ctx, conn, caches, nil, "-x", link.Home) })
	if err == nil || errors.Is(err, link.ErrDropped) || ctx.Err() != nil {
		return err
	}
	// Half a cache could pass for a whole one.
	w.output.note("going on without them: %v", err)
	_, err = conn.Run(ctx, link.Command{Dir: link.Home, Script: "set -- " + strings.Join(cacheFolders, " ") + `; chmod -fR u+w "$@" || true; rm -rf "$@"`}, nil, nil, nil)
	return err
}

func copyCaches(to *tar.Writer, layer io.Reader) error {
	err := eachEntry(layer, func(header *tar.Header, content io.Reader) error {
		var wanted bool
		if header.Name, wanted = inCache(header.Name); wanted && header.Typeflag == tar.TypeLink {
			header.Linkname, wanted = inCache(header.Linkname)
		}
		if !wanted {
			return nil
		}
		header.PAXRecords = nil // they hold the old names
		if err := to.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(to, content)
		return err
	})
	if err != nil {
		return err
	}
	return to.Close()
}
