package checkout

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/limit"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
)

// sandbox runs programs at the other end of a link.
type sandbox struct {
	conn      *link.Conn
	workspace string // its place for link.Workspace
}

func (r *record) box(conn *link.Conn) sandbox {
	if r.Worktree != nil {
		return sandbox{conn, r.Worktree.workspace()}
	}
	return sandbox{conn, conn.Layout().Path(link.Workspace)}
}

// path returns the place of a usual path in the workspace.
func (s sandbox) path(usual string) string {
	return s.workspace + strings.TrimPrefix(usual, link.Workspace)
}

// repo returns the repository whose work tree is at a usual path.
func (s sandbox) repo(dir string) git.Repo {
	return git.Repo{Exec: func(ctx context.Context, c git.Command) (int, error) {
		exit, err := s.conn.Run(ctx, link.Command{Args: append([]string{"git"}, c.Args...), Dir: "/", Env: c.Env}, c.Stdin, c.Stdout, c.Stderr)
		if err == nil && exit.Code == 127 {
			err = git.ErrMissing
		}
		return exit.Code, err
	}}.At(s.path(dir))
}

func (s sandbox) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	return explain(path.Base(args[0]), func(stderr io.Writer) (link.Exit, error) {
		return s.conn.Run(ctx, link.Command{Args: args, Dir: "/"}, stdin, stdout, stderr)
	})
}

func (s sandbox) unpack(ctx context.Context, dir string, tar io.Reader) error {
	return explain("unpacking", func(stderr io.Writer) (link.Exit, error) { return s.conn.Unpack(ctx, dir, tar, stderr) })
}

// explain turns a status other than 0 into an error, with what the work complained of.
func explain(name string, work func(stderr io.Writer) (link.Exit, error)) error {
	stderr := limit.Head{Size: maxComplaint}
	exit, err := work(&stderr)
	if err != nil || exit.Code == 0 {
		return err
	}
	words := strings.Fields(stderr.String())
	if stderr.Cut() && len(words) > 0 {
		words = words[:len(words)-1] // part of a secret would not be masked
	}
	said := plain.Line(strings.Join(words, " "))
	failure := fault.Failed.Errorf("%s ended with status %d in the sandbox: %s", name, exit.Code, said)
	if strings.Contains(strings.ToLower(said), "no space left") {
		return failure.Hint("%s If the sandbox has a limit, raise resources.disk_gb.", fault.DiskFullHint)
	}
	return failure
}

// maxComplaint bounds what is kept of a command's standard error.
const maxComplaint = 1024

// extract sends the files that write adds, whose names are usual paths in the workspace.
func (s sandbox) extract(ctx context.Context, write func(*archive) error) error {
	return git.Pipe(func(w io.Writer) error {
		// Git reads a file again if it is as new as the index.
		a := &archive{tar: tar.NewWriter(w), time: time.Now().Add(-2 * time.Second).Truncate(time.Second), made: map[string]bool{}}
		if err := write(a); err != nil {
			return err
		}
		return a.tar.Close()
	}, func(r io.Reader) error {
		return s.unpack(ctx, s.workspace, r)
	})
}

// archive is a stream of files on its way into the workspace.
type archive struct {
	tar  *tar.Writer
	time time.Time       // of every file, unless its header has one
	made map[string]bool // folders
}

func (a *archive) add(header tar.Header, content io.Reader) error {
	header.Name = strings.TrimPrefix(header.Name, link.Workspace+"/")
	header.Uid, header.Gid = link.UID, link.UID
	if header.ModTime.IsZero() {
		header.ModTime = a.time
	}
	if err := a.tar.WriteHeader(&header); err != nil {
		return fmt.Errorf("%s: %w", plain.Line(header.Name), err)
	}
	if content == nil {
		return nil
	}
	_, err := io.Copy(a.tar, content)
	return err
}

// folder adds a folder and those above it, each once.
func (a *archive) folder(name string) error {
	if a.made[name] || !strings.HasPrefix(name, link.Workspace+"/") {
		return nil
	}
	a.made[name] = true
	if err := a.folder(path.Dir(name)); err != nil {
		return err
	}
	return a.add(tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}, nil)
}

func (a *archive) file(name string, mode, size int64, content io.Reader) error {
	if err := a.folder(path.Dir(name)); err != nil {
		return err
	}
	return a.add(tar.Header{Name: name, Mode: mode, Size: size}, content)
}

func (a *archive) text(name string, content []byte) error {
	return a.file(name, 0o644, int64(len(content)), bytes.NewReader(content))
}

// copy adds a file of the server's.
func (a *archive) copy(name string, mode int64, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return a.file(name, mode, info.Size(), file)
}
