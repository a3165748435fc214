package forge

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/recipe"
	"github.com/hangar/hangar/internal/spec"
)

const (
	maxSkillBytes = 16 << 20
	// refLifetime is how long a branch or a tag is taken to mean what it last did.
	refLifetime = 24 * time.Hour
)

// skills returns the files of each skill, as an archive in the cache.
func (c *caller) skills(ctx context.Context, skills []recipe.GitSkill) ([]image.Layer, error) {
	archives := make([]image.Layer, len(skills))
	for i, skill := range skills {
		var err error
		if archives[i], err = c.skill(ctx, skill); err != nil {
			return nil, fmt.Errorf("%s: %w", skill, err)
		}
	}
	return archives, nil
}

func (c *caller) skill(ctx context.Context, skill recipe.GitSkill) (image.Layer, error) {
	images := c.forge.Images
	folder := checkout.Folder{URL: skill.URL, Path: skill.Folder, Ref: skill.Ref, Trusted: c.order.Trusted, Account: c.order.Account}
	// What was fetched on an admin's word, or with a token, is not for others to find.
	key := "skill " + c.forge.Checkouts.Sameness(ctx, folder)
	last, found := images.FindLayer(key)
	if found && !c.order.Refetch && (git.IsID(skill.Ref) || time.Since(last.Made) < refLifetime) {
		return last, nil
	}
	var fetched bytes.Buffer
	err := c.forge.Checkouts.ReadFolder(ctx, &fetched, folder, maxSkillBytes)
	var files []spec.SkillFile
	switch {
	case err == nil:
		files, err = readSkill(&fetched)
	case found && !c.order.Refetch && fault.KindOf(err) == fault.Failed && ctx.Err() == nil:
		// Out of reach. Putting the last copy again spares the next start the wait.
		files, err = c.forge.skillFiles(last)
	}
	if err != nil {
		return image.Layer{}, err
	}
	return images.PutLayer(key, func(w io.Writer) error { return writeSkill(w, files) })
}

func (f *Forge) skillFiles(archive image.Layer) ([]spec.SkillFile, error) {
	content, err := f.Images.OpenLayer(archive)
	if err != nil {
		return nil, err
	}
	files, err := readSkill(content)
	return files, errors.Join(err, content.Close())
}

// readSkill returns an archive's regular files.
func readSkill(archive io.Reader) (files []spec.SkillFile, _ error) {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		file := spec.SkillFile{Path: header.Name, Mode: 0o644}
		if header.Mode&0o100 != 0 {
			file.Mode = 0o755
		}
		if file.Content, err = io.ReadAll(entries); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

// writeSkill writes no times, so a commit that leaves the folder alone changes no image.
func writeSkill(w io.Writer, files []spec.SkillFile) error {
	archive := tar.NewWriter(w)
	for _, file := range files {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: file.Path, Mode: int64(file.Mode), Size: int64(len(file.Content))}); err != nil {
			return err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// writeFiles makes step i's layer on the server: files need no sandbox, and no shell in the image.
func (j *job) writeFiles(stack image.Stack, i int, skills []image.Layer) (err error) {
	r, step, images := j.current.Load(), j.order.Recipe.Steps[i], j.forge.Images
	fmt.Fprintln(r.journal, j.order.heading(i))
	var files []recipe.File
	for n, archive := range skills {
		fetched, err := j.forge.skillFiles(archive)
		if err != nil {
			return err
		}
		files = append(files, step.Skills[n].Place(fetched)...)
	}
	files = append(files, step.Files...)
	if r.layer, err = images.PutLayer(r.key, func(w io.Writer) error { return images.WriteFiles(j.ctx, w, stack, files) }); err != nil {
		return fmt.Errorf("the image's step %s failed: %w", step.Name, err)
	}
	return nil
}
