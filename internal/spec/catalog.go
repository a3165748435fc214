package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/envs"
	"github.com/hangar/hangar/internal/fault"
)

// Folder holds environment specs as .yaml, .yml and .json files at its top.
type Folder struct {
	Path string // for messages
	FS   fs.FS
}

// Entry is one name in a catalog. Either Environment or Err is set.
type Entry struct {
	Name        string
	File        string
	Shipped     bool
	Environment *Environment
	Err         error
}

// Catalog is the environments that a server knows by name. It does not change
// once loaded, and callers must not change what it returns.
type Catalog struct {
	entries map[string]Entry
}

// LoadCatalog reads the shipped specs and then each folder, of which a later one
// wins. A broken file spoils only the name that it has or, failing that, is
// called by: asking for it gives its problems, never an older spec of that name.
// The error tells of folders that cannot be listed, and the catalog has the rest.
func LoadCatalog(folders ...Folder) (*Catalog, error) {
	catalog := &Catalog{entries: map[string]Entry{}}
	var errs []error
	for i, folder := range append([]Folder{{Path: "envs", FS: envs.FS}}, folders...) {
		entries, err := folder.read()
		errs = append(errs, err)
		for name, entry := range entries {
			entry.Shipped = i == 0
			catalog.entries[name] = entry
		}
	}
	return catalog, errors.Join(errs...)
}

// Lookup returns the environment of that name.
func (c *Catalog) Lookup(name string) (*Environment, error) {
	entry, ok := c.entries[name]
	if !ok {
		return nil, fault.NotFound.Errorf("no environment is named %s; the known ones are: %s", quote(name), strings.Join(c.Names(), ", ")).
			Hint("Use one of those, or pass a spec's file to --env.")
	}
	return entry.Environment, entry.Err
}

// Names lists every name in order, broken ones included.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.entries)) }

// Entries lists every entry in the order of Names.
func (c *Catalog) Entries() []Entry {
	return slices.SortedFunc(maps.Values(c.entries), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
}

func (f Folder) read() (map[string]Entry, error) {
	files, err := fs.ReadDir(f.FS, ".")
	if err != nil {
		return nil, fault.Invalid.Errorf("list the environments in %s: %w", f.Path, err).Hint("Create the folder, or take it out of HANGAR_ENV_DIRS.")
	}
	entries := map[string]Entry{}
	for _, file := range files {
		name := file.Name()
		if file.IsDir() || name[0] == '.' || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
			continue
		}
		entry := f.readEntry(name)
		if other, taken := entries[entry.Name]; taken {
			entry.Environment, entry.Err = nil, Problems{{
				File:       entry.File,
				Message:    fmt.Sprintf("%s is also named %s", other.File, entry.Name),
				Suggestion: "Rename or remove one of them.",
			}}
		}
		entries[entry.Name] = entry
	}
	return entries, nil
}

func (f Folder) readEntry(name string) Entry {
	entry := Entry{Name: strings.TrimSuffix(name, path.Ext(name)), File: path.Join(f.Path, name)}
	data, err := f.readFile(name)
	if err != nil {
		entry.Err = Problems{{File: entry.File, Message: err.Error(), Suggestion: "Let the server's user read it, or remove it."}}
		return entry
	}
	environment := &Environment{}
	if _, problems := parse(entry.File, data, environment); problems != nil {
		entry.Err = problems
	} else {
		entry.Environment = environment
	}
	entry.Name = cmp.Or(environment.Name, entry.Name)
	return entry
}

// readFile reads just enough to show that a file is too large.
func (f Folder) readFile(name string) ([]byte, error) {
	file, err := f.FS.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}
