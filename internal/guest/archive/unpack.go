// Package archive packs and unpacks tar streams, so that an image needs no tar.
package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/link"
)

const bufferSize = 256 << 10

// Umask is that of a sandbox. Most files' modes pass it, which spares them a system call.
const Umask = 0o022

// Unpack writes a tar stream into dir, which it creates. It keeps modes, times
// and links, replaces files that are there, and writes nothing outside dir. It
// obeys [link.RemoveEntry], and takes the process's umask to be [Umask].
func Unpack(stream io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	u := unpacker{root: dir, folders: map[string]bool{".": true}, buffer: make([]byte, bufferSize)}
	defer u.leave()
	input := bufio.NewReaderSize(stream, bufferSize)
	entries := tar.NewReader(endless{input})
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		if err := u.add(header, entries); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	// Filling a folder changes its time, and its mode may forbid it.
	for _, header := range slices.Backward(u.unfinished) {
		if name := filepath.Clean(header.Name); u.folders[name] {
			path := filepath.Join(dir, name)
			if err := errors.Join(setTime(path, header), unix.Chmod(path, mode(header))); err != nil {
				return fmt.Errorf("%s: %w", header.Name, err)
			}
		}
	}
	// The sender may still be writing padding.
	_, err := io.Copy(io.Discard, input)
	return err
}

// endless makes the end of a stream an error. An archive has an end mark of its
// own, which archive/tar does not insist on, so a cut one could pass for whole.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// unpacker makes system calls directly, and few: in gVisor each one counts.
type unpacker struct {
	root       string
	folders    map[string]bool // known to be folders, and not links to one
	unfinished []*tar.Header   // of folders
	buffer     []byte
	// The folder of the last file stays open, which spares the next one a look-up.
	folder     descriptor
	folderPath string // "" if none is open
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if header.Typeflag == link.RemoveEntry {
		return u.remove(header.Name)
	}
	path, err := u.place(header.Name)
	if err != nil {
		return err
	}
	name := filepath.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		u.unfinished = append(u.unfinished, header)
		return u.makeFolder(name)
	}
	if name == "." {
		return errors.New("it is not a folder")
	}
	var create func() error
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		create = func() error { return u.writeFile(path, header, content) }
	case tar.TypeSymlink:
		create = func() error { return unix.Symlink(header.Linkname, path) }
	case tar.TypeLink:
		target, err := u.place(header.Linkname)
		if err != nil {
			return err
		}
		create = func() error { return unix.Link(target, path) }
	default:
		return errors.New("only files, folders and links can be unpacked")
	}
	if err = create(); errors.Is(err, fs.ErrExist) {
		delete(u.folders, name)
		u.leave()
		if err = os.Remove(path); err == nil {
			err = create()
		}
	}
	if err != nil || header.Typeflag != tar.TypeSymlink {
		return err
	}
	return setTime(path, header)
}

// place returns where name goes, once the folders above it are there.
func (u *unpacker) place(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", errors.New("it leads out of the folder")
	}
	return filepath.Join(u.root, name), u.makeFolder(filepath.Dir(filepath.Clean(name)))
}

func (u *unpacker) makeFolder(name string) error {
	if u.folders[name] {
		return nil
	}
	if err := u.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	path := filepath.Join(u.root, name)
	if err := unix.Mkdir(path, 0o755); errors.Is(err, fs.ErrExist) {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is there already, and is not a folder", name)
		}
	} else if err != nil {
		return err
	}
	u.folders[name] = true
	return nil
}

func (u *unpacker) writeFile(path string, header *tar.Header, content io.Reader) error {
	dir, name := filepath.Split(path)
	if dir = cmp.Or(dir, "./"); dir != u.folderPath {
		u.leave()
		folder, err := here.open(dir, searchOnly|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		u.folder, u.folderPath = folder, dir
	}
	file, err := u.folder.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode(header)&0o777)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(file, content, u.buffer)
	if err == nil && mode(header)&(0o7000|Umask) != 0 { // writing or the umask has cleared these bits
		err = unix.Fchmod(int(file), mode(header))
	}
	return errors.Join(err, file.setTimes(times(header)), file.close())
}

func (u *unpacker) leave() {
	if u.folderPath != "" {
		_ = u.folder.close()
		u.folderPath = ""
	}
}

func (u *unpacker) remove(name string) error {
	if name = filepath.Clean(name); !filepath.IsLocal(name) || name == "." {
		return errors.New("it is not in the folder")
	}
	// What lies behind a link or a file is not there.
	path, mode := u.root, fs.ModeDir
	for part := range strings.SplitSeq(name, "/") {
		if !mode.IsDir() {
			return nil
		}
		path = filepath.Join(path, part)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		mode = info.Mode()
	}
	u.leave()
	if mode.IsDir() {
		maps.DeleteFunc(u.folders, func(folder string, _ bool) bool { return strings.HasPrefix(folder+"/", name+"/") })
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	for dir := filepath.Dir(name); dir != "." && unix.Rmdir(filepath.Join(u.root, dir)) == nil; dir = filepath.Dir(dir) {
		delete(u.folders, dir)
	}
	return nil
}

func mode(header *tar.Header) uint32 { return uint32(header.Mode) & 0o7777 }

func times(header *tar.Header) *[2]unix.Timespec {
	at := unix.Timespec{Sec: header.ModTime.Unix(), Nsec: int64(header.ModTime.Nanosecond())}
	return &[2]unix.Timespec{at, at}
}

func setTime(path string, header *tar.Header) error {
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, times(header)[:], unix.AT_SYMLINK_NOFOLLOW)
}
