package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// isSpecFile tells FILE from NAME, where a command takes either.
func isSpecFile(argument string) bool {
	return strings.Contains(argument, "/") || spec.HasExtension(argument)
}

// readSpecFile reads an environment spec and all that the server needs with it, since the
// server opens none of the caller's files.
func readSpecFile(path string) (*client.SpecFile, error) {
	file, layer, err := readSpecAlone(path)
	if err != nil {
		return nil, err
	}
	var budget spec.SkillBudget
	for _, folder := range layer.Folders() {
		files, err := readFolder(filepath.Dir(path), folder, &budget)
		if err != nil {
			return nil, fault.Invalid.Errorf("%s: %s: %w", path, folder, err)
		}
		attachment := client.Attachment{Path: folder.Path}
		for _, file := range files {
			attachment.Files = append(attachment.Files, client.AttachedFile(file))
		}
		file.Attachments = append(file.Attachments, attachment)
	}
	return file, nil
}

// readSpecAlone is readSpecFile without the folders of skills and plugins.
func readSpecAlone(path string) (*client.SpecFile, *spec.Layer, error) {
	file, err := readSpecText(path)
	if err != nil {
		return nil, nil, err
	}
	layer, err := spec.ParseLayer(file.Name, file.Content)
	if err != nil {
		return nil, nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil && layer.Anchor(dir) {
		file.Content, err = layer.YAML()
	}
	return file, layer, err
}

// readSpecText reads enough of a file for the parser to accept or refuse it.
func readSpecText(path string) (*client.SpecFile, error) {
	file, err := os.Open(path)
	var content []byte
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, spec.MaxFileSize+1))
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("%w", err).Hint("Check the path. docs/repo-file.md and docs/environments.md show what to write.")
	}
	return &client.SpecFile{Name: path, Content: content}, nil
}

// readFolder reads the folder that a spec in dir names. The spec may be a stranger's, so a
// folder that lies outside dir has to be a skill or a plugin, and not, say, ~/.ssh.
func readFolder(dir string, wanted spec.Folder, budget *spec.SkillBudget) ([]spec.SkillFile, error) {
	path := wanted.Path
	whole := filepath.Join(dir, path)
	if filepath.IsAbs(path) {
		whole = path
	}
	folder, err := os.OpenRoot(whole)
	if err != nil {
		return nil, fault.Invalid.Errorf("%w", err).Hint("A %s's path is a folder, and starts from the spec's own.", wanted.Kind)
	}
	defer folder.Close()
	if _, err := folder.Stat(wanted.Marker); errors.Is(err, fs.ErrNotExist) && !isBelow(dir, path) {
		return nil, fault.Invalid.Errorf("%s has no %s, and is not below the spec's folder", whole, wanted.Marker).Hint("Name a %s's own folder.", wanted.Kind)
	}
	return budget.Read(folder.FS())
}

// isBelow says whether path leads to something under dir, even by way of links.
func isBelow(dir, path string) bool {
	inside, err := os.OpenInRoot(dir, path)
	if err != nil {
		return false
	}
	_ = inside.Close() // it was not written
	return filepath.Clean(path) != "."
}

// nameOrFile reads an argument that is an environment's name or its file.
func nameOrFile(argument string) (string, *client.SpecFile, error) {
	if !isSpecFile(argument) {
		return argument, nil, nil
	}
	file, err := readSpecFile(argument)
	return "", file, err
}
