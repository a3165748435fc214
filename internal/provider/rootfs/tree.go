// Package rootfs merges an image's layers into one tree and writes that tree as
// an EROFS file. Nothing is unpacked on the host, so owners survive without
// root and no path in a layer can lead outside the tree.
package rootfs

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
)

// Limits on an image, which may come from anyone.
const (
	// MaxFiles counts every entry of every layer.
	MaxFiles = 4_000_000
	maxBytes = 128 << 30
	maxName  = 255
	maxPath  = 4095
	maxHops  = 40 // symbolic links in one path
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// File is an inode. Hard links share one.
type File struct {
	Type     byte   // tar.TypeReg, TypeDir, TypeSymlink or TypeFifo
	Mode     uint16 // permissions, with the setuid, setgid and sticky bits
	UID, GID uint32
	ModTime  time.Time
	Size     int64
	Target   string // of a symbolic link
	Content  int64  // of a regular file: what Keep returned

	entries map[string]entry
	cleared int // the last layer that made this folder opaque
}

// entry remembers the last layer that touched a name, since whiteouts hide
// only what lower layers put there.
type entry struct {
	file  *File
	layer int
}

// Keep stores a regular file's content and returns a handle to it.
type Keep func(header *tar.Header, content io.Reader) (int64, error)

// Tree is the layers applied so far.
type Tree struct {
	root  *File
	keep  Keep
	layer int
	files int
	bytes int64
	// packed is the layers' size as stored, or 0 if that is not known.
	packed int64
}

// NewTree returns an empty tree whose contents go to keep.
func NewTree(keep Keep) *Tree { return &Tree{root: newFolder(), keep: keep} }

func newFolder() *File {
	return &File{Type: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(0, 0), entries: map[string]entry{}}
}

// Apply lays an uncompressed layer over the tree. Device nodes and extended
// attributes are dropped.
func (t *Tree) Apply(layer io.Reader) error {
	t.layer++
	archive := tar.NewReader(layer)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A layer's checksum is verified only at its very end.
			_, err := io.Copy(io.Discard, io.LimitReader(layer, maxBytes))
			return err
		} else if err != nil {
			return err
		}
		if err := t.add(header, archive); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

func (t *Tree) add(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if len(header.Name) > maxPath || len(header.Linkname) > maxPath {
		return fmt.Errorf("a path is longer than %d bytes", maxPath)
	}
	dir, name := path.Split(path.Clean("/" + header.Name))
	if name == "" {
		if header.Typeflag != tar.TypeDir {
			return errors.New("the root is not a folder")
		}
		t.root.describe(header)
		return nil
	}
	parent, _, err := t.walk(dir, true)
	if err != nil {
		return err
	}
	if name == opaqueMarker {
		t.clear(parent)
		return nil
	}
	if hidden, ok := strings.CutPrefix(name, whiteoutPrefix); ok {
		t.hide(parent, hidden)
		return nil
	}
	file, err := t.fileFor(header, content, parent.entries[name].file)
	if err != nil {
		return err
	}
	if file == nil {
		delete(parent.entries, name)
		return nil
	}
	return t.link(parent, name, file)
}

// fileFor returns the inode that header puts in old's place, or nil for a device.
func (t *Tree) fileFor(header *tar.Header, content io.Reader, old *File) (file *File, err error) {
	switch header.Typeflag {
	case tar.TypeLink:
		dir, name := path.Split(path.Clean("/" + header.Linkname))
		if parent, _ := t.Lookup(dir); parent != nil {
			file = parent.entries[name].file
		}
		if file == nil || file.Type == tar.TypeDir {
			return nil, fmt.Errorf("a hard link to %.200q, which is not a file in the image", header.Linkname)
		}
		return file, nil
	case tar.TypeDir:
		if file = old; file == nil || file.Type != tar.TypeDir {
			file = newFolder()
		}
	case tar.TypeSymlink:
		file = &File{Type: tar.TypeSymlink, Target: header.Linkname}
	case tar.TypeFifo:
		file = &File{Type: tar.TypeFifo}
	case tar.TypeReg, tar.TypeGNUSparse:
		if header.Size > maxBytes-t.bytes {
			return nil, fmt.Errorf("the image holds more than %d GiB", maxBytes>>30)
		}
		t.bytes += header.Size
		if err := t.checkRatio(); err != nil {
			return nil, err
		}
		file = &File{Type: tar.TypeReg, Size: header.Size}
		file.Content, err = t.keep(header, content)
	default:
		return nil, nil
	}
	file.describe(header)
	return file, err
}

func (f *File) describe(header *tar.Header) {
	f.Mode = uint16(header.Mode & 0o7777)
	f.UID, f.GID = uint32(header.Uid), uint32(header.Gid)
	f.ModTime = header.ModTime
}

func (t *Tree) link(parent *File, name string, file *File) error {
	if len(name) > maxName {
		return fmt.Errorf("a name is longer than %d bytes", maxName)
	}
	if t.files++; t.files > MaxFiles {
		return fmt.Errorf("the image has more than %d files", MaxFiles)
	}
	parent.entries[name] = entry{file, t.layer}
	return t.checkRatio()
}

func (t *Tree) checkRatio() error {
	if t.packed == 0 {
		return nil
	}
	return CheckRatio(t.bytes+EntryCost*int64(t.files), t.packed)
}

// hide removes what lower layers put at or under name.
func (t *Tree) hide(parent *File, name string) {
	if e := parent.entries[name]; e.layer < t.layer {
		delete(parent.entries, name)
	} else {
		t.clear(e.file)
	}
}

func (t *Tree) clear(folder *File) {
	if folder.cleared == t.layer {
		return
	}
	folder.cleared = t.layer
	for name := range folder.entries {
		t.hide(folder, name)
	}
}

// Lookup follows name as a process in the image would. It returns the file, or
// nil if there is none, and the path without symbolic links where it is or would be.
func (t *Tree) Lookup(name string) (*File, string) {
	file, resolved, err := t.walk(name, false)
	if err != nil {
		return nil, name
	}
	return file, resolved
}

// walk resolves name within the tree. With create, name is a folder that the
// current layer writes to, and is made if it is missing.
func (t *Tree) walk(name string, create bool) (*File, string, error) {
	files, names := []*File{t.root}, []string{"/"}
	for rest, hops := name, 0; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		if step == "" || step == "." {
			continue
		}
		if step == ".." {
			depth := max(1, len(files)-1)
			files, names = files[:depth], names[:depth]
			continue
		}
		here := files[len(files)-1]
		next := here.entries[step].file
		switch {
		case next != nil && next.Type == tar.TypeSymlink:
			if hops++; hops > maxHops {
				return nil, "", errors.New("too many levels of symbolic links")
			}
			if path.IsAbs(next.Target) {
				files, names = files[:1], names[:1]
			}
			rest = next.Target + "/" + rest
			continue
		case create && (next == nil || next.Type != tar.TypeDir):
			next = newFolder()
			if err := t.link(here, step, next); err != nil {
				return nil, "", err
			}
		case create:
			here.entries[step] = entry{next, t.layer}
		case next == nil:
			return nil, path.Join(append(names, step, rest)...), nil
		}
		files, names = append(files, next), append(names, step)
	}
	return files[len(files)-1], path.Join(names...), nil
}
