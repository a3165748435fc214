package copytree

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/pkg/sftp"
)

// Sandbox is the files that an SFTP client reaches.
func Sandbox(files *sftp.Client) Tree { return sandbox{files} }

type sandbox struct{ *sftp.Client }

func (s sandbox) Open(name string) (io.ReadCloser, error) { return s.Client.Open(name) }

func (s sandbox) Create(name string) (io.WriteCloser, error) {
	file, err := s.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	return pipelined{file}, err
}

// pipelined keeps many writes in flight, which a copy from a file of unknown size would not.
type pipelined struct{ *sftp.File }

func (p pipelined) ReadFrom(r io.Reader) (int64, error) { return p.ReadFromWithConcurrency(r, 0) }

// Host is this machine's files.
func Host() Tree { return host{} }

type host struct{}

func (host) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (host) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat(name) }
func (host) ReadLink(name string) (string, error)       { return os.Readlink(name) }
func (host) Open(name string) (io.ReadCloser, error)    { return os.Open(name) }
func (host) Create(name string) (io.WriteCloser, error) { return os.Create(name) }
func (host) Mkdir(name string) error                    { return os.Mkdir(name, 0o700) }
func (host) Symlink(target, name string) error          { return os.Symlink(target, name) }
func (host) Remove(name string) error                   { return os.Remove(name) }
func (host) Chmod(name string, mode fs.FileMode) error  { return os.Chmod(name, mode) }

func (host) Chtimes(name string, accessed, modified time.Time) error {
	return os.Chtimes(name, accessed, modified)
}

func (host) ReadDir(name string) ([]fs.FileInfo, error) {
	folder, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdir(0)
}
