package docker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	sandboxSuffix = ".sandbox"
	imageSuffix   = ".image"
)

// records is a folder of what an engine can't be asked. It exists once an engine
// has been used. Each sandbox has a file with its engine's address, so that another
// engine's "no such container" is not taken for its end. Each image has a file
// whose time is its last use.
type records string

func (r records) exist() bool {
	_, err := os.Stat(string(r))
	return !errors.Is(err, fs.ErrNotExist)
}

func (r records) sandboxFile(id string) string { return filepath.Join(string(r), id+sandboxSuffix) }

func (r records) imageFile(tag string) string { return filepath.Join(string(r), tag+imageSuffix) }

func (r records) write(file, content string) error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o600)
}

func (r records) place(id, address string) error { return r.write(r.sandboxFile(id), address) }

func (r records) forget(id string) error { return os.RemoveAll(r.sandboxFile(id)) }

// engineOf returns "" for a sandbox that was never placed.
func (r records) engineOf(id string) (string, error) {
	address, err := os.ReadFile(r.sandboxFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(address), err
}

func (r records) sandboxes() (ids []string, _ error) {
	entries, err := os.ReadDir(string(r))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), sandboxSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (r records) useImage(tag string) error {
	if err := r.write(r.imageFile(tag), ""); err != nil {
		return err
	}
	// The file system's own clock is coarser than a caller's.
	return os.Chtimes(r.imageFile(tag), time.Time{}, time.Now())
}

func (r records) imageUsedAfter(tag string, since time.Time) bool {
	info, err := os.Stat(r.imageFile(tag))
	return err == nil && info.ModTime().After(since)
}

func (r records) forgetImage(tag string) error { return os.RemoveAll(r.imageFile(tag)) }
