//go:build linux

package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Pack writes what is in dir as a tar stream. It leaves out sockets, pipes and
// devices, and anything, at any depth, whose own name is in exclude.
func Pack(stream io.Writer, dir string, exclude []string) error {
	if _, err := os.Stat(dir + "/"); err != nil {
		return err
	}
	output := bufio.NewWriterSize(stream, bufferSize)
	p := packer{tar: tar.NewWriter(output), linked: map[inode]string{}, buffer: make([]byte, bufferSize)}
	// The slash follows dir if it is itself a link.
	err := filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		switch {
		case err != nil || name == ".":
		case !slices.Contains(exclude, entry.Name()):
			err = p.add(path, name)
		case entry.IsDir():
			return fs.SkipDir
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // removed since its folder was read
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := p.tar.Close(); err != nil {
		return err
	}
	return output.Flush()
}

type inode struct{ device, number uint64 }

type packer struct {
	tar    *tar.Writer
	linked map[inode]string // the first name of each file that has several
	buffer []byte
}

func (p *packer) add(path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	id := inode{stat.Dev, stat.Ino}
	// PAX keeps the fractions of a second.
	header := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o7777), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
	case !info.Mode().IsRegular():
		return nil
	case p.linked[id] != "":
		header.Typeflag, header.Linkname = tar.TypeLink, p.linked[id]
	default:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if err = p.addFile(path, header); err == nil && stat.Nlink > 1 {
			p.linked[id] = name
		}
		return err
	}
	return p.tar.WriteHeader(header)
}

func (p *packer) addFile(path string, header *tar.Header) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(p.tar, io.LimitReader(file, header.Size), p.buffer)
	if err == nil && n < header.Size {
		return fmt.Errorf("%s shrank while it was read", path)
	}
	return err
}
