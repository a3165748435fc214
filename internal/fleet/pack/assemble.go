package pack

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// madeAt is the time of every entry. Some programs take a time of 0 for none.
var madeAt = time.Unix(946684800, 0)

// assembly is a layer in the making. All in it is root's, and for anyone to read.
type assembly struct {
	out     *tar.Writer
	folder  string          // the pack's
	written map[string]bool // by absolute path
}

// assemble writes r's layer. files has each of its sources.
func assemble(ctx context.Context, w io.Writer, r *recipe, files []*os.File) error {
	a := &assembly{out: tar.NewWriter(w), folder: r.folder, written: map[string]bool{"/": true}}
	for i, source := range r.Sources {
		if err := a.take(ctx, source, files[i]); err != nil {
			return fmt.Errorf("%s: %w", path.Base(source.URL), err)
		}
	}
	program := path.Join(r.folder, r.program)
	if r.Launcher != "" {
		if err := a.add(program, tar.Header{Typeflag: tar.TypeReg, Mode: 0o755, Size: int64(len(r.Launcher))}, strings.NewReader(r.Launcher)); err != nil {
			return err
		}
	}
	if !a.written[program] {
		return fault.Blocked.Errorf("its sources have no %s for linux/%s", r.program, r.arch).Hint("Packs are for amd64 and arm64.")
	}
	return a.out.Close()
}

func (a *assembly) take(ctx context.Context, source harness.Source, file *os.File) error {
	content, err := decompress(source.URL, file)
	if err != nil {
		return err
	}
	defer content.Close()
	for entries := tar.NewReader(content); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, taken := placeOf(source, path.Clean(header.Name))
		kept := tar.Header{Typeflag: header.Typeflag, Linkname: header.Linkname, Size: header.Size, Mode: 0o644}
		if header.Mode&0o111 != 0 {
			kept.Mode = 0o755
		}
		switch {
		case !taken || header.Typeflag == tar.TypeDir:
		case !fs.ValidPath(name) || header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink:
			return fmt.Errorf("%.200q is not a file or a symbolic link inside the archive", header.Name)
		default:
			if err := a.add(path.Join(a.folder, source.To, name), kept, entries); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// placeOf returns an entry's path under the source's From, and whether the pack takes it.
func placeOf(source harness.Source, name string) (string, bool) {
	if name == source.From {
		return ".", true
	}
	name, under := strings.CutPrefix(name, source.From+"/")
	return name, (under || source.From == "") && (len(source.Only) == 0 || slices.ContainsFunc(source.Only, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are our own
		return matches
	}))
}

// add writes an entry, after the folders above it.
func (a *assembly) add(name string, header tar.Header, content io.Reader) error {
	if parent := path.Dir(name); !a.written[parent] {
		folder := tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		if parent == link.PackFolder {
			folder.Mode = 0o1777 // as the image has it
		}
		if err := a.add(parent, folder, nil); err != nil {
			return err
		}
	}
	a.written[name] = true
	header.Name, header.ModTime = name[1:], madeAt
	err := a.out.WriteHeader(&header)
	if err == nil && header.Size > 0 {
		_, err = io.Copy(a.out, content)
	}
	return err
}

// decompress returns the tar stream in a download.
func decompress(address string, file *os.File) (io.ReadCloser, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	name, isConda := strings.CutSuffix(path.Base(address), ".conda")
	if !isConda {
		return gzip.NewReader(io.NewSectionReader(file, 0, size))
	}
	outer, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	inner, err := outer.Open("pkg-" + name + ".tar.zst")
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(inner)
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
