package catalog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/envs"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// shipped is the specs in the program, none of which has a path skill.
var shipped = sync.OnceValue(func() map[string]*link {
	links, _ := readFolder(envs.FS, "", func(file string, content []byte) *link { // an embedded folder can be listed
		return parseLink(client.SourceShipped, file, content)
	})
	return links
})

// parseCache spares parsing a folder's file again while its content is the same.
type parseCache struct {
	byFile sync.Map // of parsedFile
}

type parsedFile struct {
	content []byte
	link    *link
}

func (c *parseCache) readDir(dir string) (map[string]*link, error) {
	links, err := readFolder(os.DirFS(dir), dir, func(file string, content []byte) *link {
		cached, _ := c.byFile.Load(file)
		if parsed, ok := cached.(parsedFile); ok && bytes.Equal(parsed.content, content) {
			return parsed.link
		}
		link := folderLink(file, content)
		c.byFile.Store(file, parsedFile{content, link})
		return link
	})
	if err != nil {
		return nil, fault.Invalid.Errorf("list the environments in %s: %w", dir, err).Hint("Create the folder, or take it out of HANGAR_ENV_DIRS.")
	}
	return links, nil
}

// readFolder returns the specs at the top of a folder, by name. A broken file spoils only
// the name that it has or, failing that, is called by.
func readFolder(folder fs.FS, dir string, parse func(file string, content []byte) *link) (map[string]*link, error) {
	entries, err := fs.ReadDir(folder, ".")
	links := map[string]*link{}
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !spec.HasExtension(entry.Name()) {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		var found *link
		if content, err := readSpec(folder, entry.Name()); err != nil {
			found = brokenFile(stem(file), file, err.Error(), "Let the server's user read it, or remove it.")
		} else {
			found = parse(file, content)
		}
		if other := links[found.name]; other != nil {
			found = brokenFile(found.name, file, fmt.Sprintf("%s is also named %s", other.file, found.name), "Rename or remove one of them.")
		}
		links[found.name] = found
	}
	return links, err
}

// readSpec reads just enough to show that a file is too large.
func readSpec(folder fs.FS, name string) ([]byte, error) {
	// Opening a pipe would wait for a writer.
	if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("not a regular file"))
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, spec.MaxFileSize+1))
}

func brokenFile(name, file, message, suggestion string) *link {
	return &link{name: name, source: client.SourceFolder, file: file, broken: spec.Problems{{File: file, Message: message, Suggestion: suggestion}}}
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

func parseLink(source, file string, content []byte) *link {
	layer, err := spec.ParseLayer(file, content)
	if err != nil {
		return &link{name: cmp.Or(spec.NameOf(content), stem(file)), source: source, broken: err}
	}
	return &link{name: layer.Name, source: source, layer: layer}
}

func folderLink(file string, content []byte) *link {
	dir := filepath.Dir(file)
	link := parseLink(client.SourceFolder, file, content)
	link.file = file
	if link.layer != nil {
		link.layer.Anchor(dir)
	}
	link.readFolder = func(wanted spec.Folder, budget *spec.SkillBudget) ([]spec.SkillFile, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, fault.Invalid.Errorf("%w", err)
		}
		defer root.Close()
		folder, err := root.OpenRoot(wanted.Path)
		if err != nil {
			return nil, fault.Invalid.Errorf("%w", err).Hint("Its path must lead to a folder inside %s.", dir)
		}
		defer folder.Close()
		return budget.Read(folder.FS())
	}
	return link
}
