package build

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/redact"
)

// Limits on what one build keeps.
const (
	maxFiles = 2_000_000
	maxBytes = 32 << 30
	maxPath  = 4095
)

// capture turns what a sandbox says it holds into a layer. The stream is untrusted:
// every entry must lie in a folder that came before it, so no link can lead one elsewhere.
type capture struct {
	layer    *tar.Writer
	stamp    *checkout.Stamp
	secrets  *redact.Detector
	types    map[string]byte // of every path so far
	hasPacks map[string]bool // by folder
	bytes    int64
	buffer   []byte
}

func newCapture(layer *tar.Writer, stamp *checkout.Stamp, secrets *redact.Redactor) *capture {
	return &capture{
		layer: layer, stamp: stamp, secrets: secrets.Detector(),
		types: map[string]byte{}, hasPacks: map[string]bool{}, buffer: make([]byte, 256<<10),
	}
}

func (c *capture) all(ctx context.Context, conn *link.Conn, gitSettings map[string][]byte) error {
	for _, top := range []string{link.Workspace, link.Home} {
		if err := c.begin(top); err != nil {
			return err
		}
		err := readTar(ctx, conn, []string{"-c", top}, func(header *tar.Header, content io.Reader) error { return c.take(top, header, content) })
		if err != nil {
			return err
		}
	}
	for name, content := range gitSettings {
		if c.types[path.Dir(name)] == tar.TypeDir {
			if err := c.write(name, tar.Header{Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(content))}, bytes.NewReader(content)); err != nil {
				return err
			}
		}
	}
	for _, folder := range c.stamp.ObjectFolders() {
		if !c.hasPacks[folder] {
			return fault.Failed.Errorf("install removed %s", folder).Hint("Leave .git in place.")
		}
	}
	return nil
}

// begin makes top replace the image's folder whole.
func (c *capture) begin(top string) error {
	if err := c.write(top, tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Now()}, nil); err != nil {
		return err
	}
	return c.write(top+"/.wh..wh..opq", tar.Header{Typeflag: tar.TypeReg}, nil)
}

// keeps leaves out what hangar put there, and all that could make git run a program.
func (c *capture) keeps(name string) bool {
	under := func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }
	return !under(link.Home+"/.hangar") && !slices.ContainsFunc(gitSettingsFiles, under) &&
		!gitHooks.MatchString(name) && c.stamp.Keeps(name)
}

func (c *capture) take(top string, header *tar.Header, content io.Reader) error {
	name := top + "/" + strings.TrimSuffix(header.Name, "/")
	refuse := func(why string) error {
		return fault.Failed.Errorf("%.300q can't be kept: %s", name, why).Hint("Have install remove it, or put it under /tmp.")
	}
	c.secrets.Reset()
	fmt.Fprintln(c.secrets, name, header.Linkname)
	switch {
	case c.secrets.Found():
		return holdsSecret(name)
	case !fs.ValidPath(strings.ToValidUTF8(name[1:], "?")) || len(name) > maxPath || len(header.Linkname) > maxPath:
		return refuse("it is not a path within " + top)
	case !c.keeps(name):
		return nil
	}
	kept := tar.Header{Typeflag: header.Typeflag, Mode: header.Mode & 0o777, ModTime: header.ModTime}
	switch {
	case c.types[path.Dir(name)] != tar.TypeDir || c.types[name] != 0:
		return refuse("it is listed twice, or is not in a folder")
	case strings.HasPrefix(path.Base(name), ".wh."):
		return refuse("in a layer, that name means a deleted file")
	case isSparse(header):
		return refuse("it is sparse")
	case header.Typeflag == tar.TypeReg:
		kept.Size = header.Size
	case header.Typeflag == tar.TypeSymlink:
		kept.Linkname = header.Linkname
	case header.Typeflag == tar.TypeLink && c.types[top+"/"+header.Linkname] == tar.TypeReg:
		kept.Linkname = top[1:] + "/" + header.Linkname
	case header.Typeflag == tar.TypeLink:
		return refuse("it is a hard link to a file that is not kept")
	case header.Typeflag != tar.TypeDir:
		return refuse("it is not a file, a folder or a link")
	}
	if len(c.types) >= maxFiles || kept.Size > maxBytes-c.bytes {
		return refuse(fmt.Sprintf("a build holds at most %d files and %d GiB", maxFiles, maxBytes>>30))
	}
	content = io.TeeReader(content, c.secrets)
	if gitConfig.MatchString(name) && kept.Typeflag != tar.TypeDir {
		text, err := io.ReadAll(io.LimitReader(content, maxGitSettings))
		if err != nil {
			return err
		}
		text = harmlessSettings(text)
		kept.Typeflag, kept.Linkname, kept.Size, content = tar.TypeReg, "", int64(len(text)), bytes.NewReader(text)
	}
	if err := c.write(name, kept, content); err != nil {
		return err
	}
	if c.secrets.Found() {
		return holdsSecret(name)
	}
	return nil
}

// holdsSecret neither cuts nor quotes the name, or a secret in it would escape being masked.
func holdsSecret(name string) error {
	return fault.Failed.Errorf("%s holds a build secret", name).Hint("Have install remove that file, or write it under /tmp.")
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

func (c *capture) write(name string, header tar.Header, content io.Reader) error {
	c.types[name], c.bytes = header.Typeflag, c.bytes+header.Size
	if path.Ext(name) == ".pack" {
		c.hasPacks[path.Dir(name)] = true
	}
	// PAX keeps the fractions of a second, by which make and others compare files.
	header.Name, header.Uid, header.Gid, header.Format = name[1:], link.UID, link.UID, tar.FormatPAX
	if header.Typeflag == tar.TypeDir {
		header.Name += "/"
	}
	if err := c.layer.WriteHeader(&header); err != nil || header.Size == 0 {
		return err
	}
	_, err := io.CopyBuffer(c.layer, content, c.buffer)
	return err
}
