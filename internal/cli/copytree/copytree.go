// Package copytree copies files and folders between this machine and a sandbox,
// as cp -Rp would. The source is untrusted: whatever it lists, nothing is written
// outside the destination.
package copytree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/fault"
)

// Tree is one side of a copy.
type Tree interface {
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.FileInfo, error)
	ReadLink(name string) (string, error)
	Open(name string) (io.ReadCloser, error)

	Create(name string) (io.WriteCloser, error)
	Mkdir(name string) error
	Symlink(target, name string) error
	Remove(name string) error
	Chmod(name string, mode fs.FileMode) error
	Chtimes(name string, accessed, modified time.Time) error
}

// Copy copies src to dst or, if that is a folder, into it. Symlinks at src and
// dst themselves are followed; those below are copied as they are.
func Copy(to Tree, dst string, from Tree, src string) error {
	info, err := from.Stat(src)
	if err != nil {
		return fault.Invalid.Errorf("%w", named(src, err)).Hint("Check the path. One in a sandbox is relative to its checkout.")
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return fault.Invalid.Errorf("%s is not a file or a folder", src).Hint("Send a stream through `hangar sb exec SB -- tee FILE`, or take one with `cat`.")
	}
	existing, err := to.Stat(dst)
	switch name := path.Base(src); {
	case err == nil && existing.IsDir() && name != "..":
		dst = path.Join(dst, name)
	case err != nil && strings.HasSuffix(dst, "/") && !info.IsDir():
		return fault.Invalid.Errorf("there is no folder %s", dst).Hint("Make it first, or name the file to write.")
	}
	if err := (copier{to, from}).copy(dst, src, info, to.Stat); err != nil {
		return fault.Failed.Errorf("%w", err).Hint("What was copied before that is in place; mend it and copy again.")
	}
	return nil
}

type copier struct{ to, from Tree }

// copy writes one entry, which look tells it is or is not there already.
func (c copier) copy(dst, src string, info fs.FileInfo, look func(string) (fs.FileInfo, error)) error {
	existing, err := look(dst)
	exists := err == nil
	// Writing through a link could leave the destination.
	if exists && !existing.IsDir() && (existing.Mode()|info.Mode())&fs.ModeSymlink != 0 {
		if err := c.to.Remove(dst); err != nil {
			return named(dst, err)
		}
		exists = false
	}
	switch {
	case exists && existing.IsDir() != info.IsDir():
		return fmt.Errorf("%s can't replace %s: only one of them is a folder", src, dst)
	case info.IsDir():
		err = c.folder(dst, src, exists)
	case info.Mode().IsRegular():
		err = c.file(dst, src)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := c.from.ReadLink(src)
		if err != nil {
			return named(src, err)
		}
		return named(dst, c.to.Symlink(target, dst))
	default:
		return nil // sockets, pipes and devices mean nothing on another machine
	}
	if err != nil || exists && !existing.Mode().IsRegular() {
		return err // a folder or a device that was there keeps its mode
	}
	return named(dst, errors.Join(c.to.Chmod(dst, info.Mode().Perm()), c.to.Chtimes(dst, info.ModTime(), info.ModTime())))
}

func (c copier) folder(dst, src string, exists bool) error {
	entries, err := c.from.ReadDir(src)
	if err != nil {
		return named(src, err)
	}
	if !exists {
		if err := c.to.Mkdir(dst); err != nil {
			return named(dst, err)
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return fmt.Errorf("%s lists the impossible name %q", src, name)
		}
		if err := c.copy(path.Join(dst, name), path.Join(src, name), entry, c.to.Lstat); err != nil {
			return err
		}
	}
	return nil
}

func (c copier) file(dst, src string) error {
	in, err := c.from.Open(src)
	if err != nil {
		return named(src, err)
	}
	defer in.Close()
	out, err := c.to.Create(dst)
	if err != nil {
		return named(dst, err)
	}
	_, err = io.Copy(out, in)
	return named(dst, errors.Join(err, out.Close()))
}

// named puts the path in an error, since SFTP's have none.
func named(name string, err error) error {
	if _, has := errors.AsType[*fs.PathError](err); has || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
