package checkout

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/link"
)

const (
	// lookTimeout ends a look at a sandbox whose git hangs.
	lookTimeout = 10 * time.Minute
	maxEntries  = 1_000_000 // of a checkout that is brought out as files
)

// errNotCheckedOut means that a submodule's folder holds no repository.
var errNotCheckedOut = errors.New("not checked out")

// survey is one look at a sandbox's checkout.
type survey struct {
	*Checkouts
	record *record
	box    sandbox
	// mirror is a scratch folder with the checkout's files, if git cannot read them in place.
	mirror string
}

// view is a module's work tree, wherever git can read it.
type view struct {
	git.Repo
	status   git.Status
	index    string // scratch
	mirrored bool   // Repo is the module's own store
}

func (s *survey) close() {
	if s.mirror != "" {
		_ = os.RemoveAll(s.mirror)
	}
}

// look runs use on m's work tree: in the sandbox if git works there, and
// otherwise on a copy of its files, as changes to the commit last saved.
func (s *survey) look(ctx context.Context, m *module, use func(*view) error) error {
	if s.mirror == "" {
		v := &view{Repo: s.box.repo(s.record.inSandbox(m)), index: "/tmp/hangar-index-" + rand.Text()}
		err := s.status(ctx, m, v)
		noRepo := git.Said(err, "not a git repository")
		switch {
		case err == nil:
			if len(v.status.Changes) > 0 || v.status.Head == "" {
				defer func() { _ = s.box.run(ctx, nil, nil, "rm", "-f", v.index) }()
			}
			return use(v)
		case m.Path != "" && (noRepo || git.Said(err, "cannot change to")):
			return errNotCheckedOut
		case !noRepo && !errors.Is(err, git.ErrMissing):
			return err
		}
		if err := s.bringOut(ctx); err != nil {
			return err
		}
	}
	dir := filepath.Join(s.mirror, "files", m.Path)
	if resolved, _ := filepath.EvalSymlinks(dir); resolved != dir || m.Saved.Work == "" {
		return errNotCheckedOut
	}
	own := s.record.store(m)
	v := &view{Repo: own.WithEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+filepath.Join(s.mirror, digest(m.Path))), index: filepath.Join(s.mirror, "index"), mirrored: true}
	v.Dir = dir
	if err := replaceFile(own.path("HEAD"), headFile(git.State{Head: m.Saved.Head, Branch: unbornBranch(m.Saved)})); err != nil {
		return err
	}
	if m.Saved.Head != "" {
		if _, err := v.Output(ctx, "read-tree", m.Saved.Head); err != nil {
			return err
		}
	}
	if err := s.status(ctx, m, v); err != nil {
		return err
	}
	v.status.Branch = m.Saved.Branch
	return use(v)
}

func unbornBranch(state git.State) string {
	if state.Head == "" {
		return state.Branch
	}
	return ""
}

func (s *survey) status(ctx context.Context, m *module, v *view) (err error) {
	v.status, err = v.Status(ctx, m.Bulk)
	for _, name := range s.record.copiesIn(m) {
		delete(v.status.Changes, name)
	}
	return err
}

// bringOut fills the mirror. It leaves out every .git, whose configuration is the sandbox's to write.
func (s *survey) bringOut(ctx context.Context) (err error) {
	if s.mirror, err = os.MkdirTemp(s.path("tmp"), "mirror-"); err != nil {
		return err
	}
	if s.mirror, err = filepath.EvalSymlinks(s.mirror); err != nil {
		return err
	}
	dir := filepath.Join(s.mirror, "files")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return git.Pipe(func(w io.Writer) error {
		return s.box.run(ctx, nil, git.LimitWriter(w, maxFiles, "the size of the checkout"), link.AgentPath, "tar", "-c", s.record.Source.Dir, "--exclude", ".git")
	}, func(r io.Reader) error { return unpackFiles(root, tar.NewReader(r)) })
}

// unpackFiles writes what git could track of an untrusted archive.
func unpackFiles(root *os.Root, files *tar.Reader) error {
	var total int64
	links := map[string]string{}
	for range maxEntries {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return makeSymlinks(root, links)
		} else if err != nil {
			return err
		}
		name := path.Clean(header.Name)
		if !git.ValidPath(name) {
			continue
		}
		if total += header.Size; total > maxFiles || total < 0 { // a sparse file is larger than its bytes
			return git.TooLarge("the size of the checkout", maxFiles)
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o700)
		case tar.TypeSymlink:
			links[name] = header.Linkname
		case tar.TypeLink:
			err = root.Link(header.Linkname, name)
		case tar.TypeReg:
			var file *os.File
			if file, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(header.Mode&0o100|0o600)); err == nil {
				_, err = io.Copy(file, files)
				err = errors.Join(err, file.Close())
			}
		}
		if err != nil {
			return err
		}
	}
	return errors.New("the checkout has more than a million files")
}

// makeSymlinks comes last, so that nothing is written through one. It skips
// those that git might read through, to a file of the server's.
func makeSymlinks(root *os.Root, links map[string]string) error {
	for name, target := range links {
		if base := path.Base(name); base == ".gitmodules" || base == ".gitignore" || base == ".gitattributes" {
			continue
		}
		if err := root.Symlink(target, name); err != nil {
			return err
		}
	}
	return nil
}
