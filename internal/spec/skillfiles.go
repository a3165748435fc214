package spec

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
)

// Limits on what the folders of one spec hold together.
const (
	MaxSkillFiles = 1000
	MaxSkillBytes = 8 << 20
)

// SkillBudget counts the files of one spec's skills and plugins against the limits.
type SkillBudget struct {
	files int
	bytes int64
}

func (b *SkillBudget) spend(size int64) error {
	b.files++
	if b.bytes += size; b.files > MaxSkillFiles || b.bytes > MaxSkillBytes {
		return fault.Invalid.Errorf("the skills and plugins of one spec may hold %d files and %d MiB in all", MaxSkillFiles, MaxSkillBytes>>20).
			Hint("Take out what the agent does not need, or fetch it with git.")
	}
	return nil
}

// Read returns the files of a skill's folder, less any .git. It follows a link to a
// file as far as folder does, so folder should confine links, as an os.Root does.
func (b *SkillBudget) Read(folder fs.FS) ([]SkillFile, error) {
	var files []SkillFile
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.IsDir():
			return nil
		}
		file, err := b.readFile(folder, name)
		files = append(files, file)
		return err
	})
	if err != nil {
		return nil, fault.Invalid.Errorf("%w", err).
			Hint("%s", cmp.Or(fault.HintOf(err), "Its path must be a folder that can be read, with no link that leads out of it."))
	}
	return tidySkillFiles(files)
}

func (b *SkillBudget) readFile(folder fs.FS, name string) (SkillFile, error) {
	// Before it is opened, since opening a pipe waits for a writer.
	info, err := fs.Stat(folder, name)
	if err != nil {
		return SkillFile{}, err
	}
	if !info.Mode().IsRegular() {
		return SkillFile{}, fault.Invalid.Errorf("%s is not a file, or a link to one", quote(name)).Hint("Remove it, or put a copy in its place.")
	}
	if err := b.spend(info.Size()); err != nil {
		return SkillFile{}, err
	}
	file, err := folder.Open(name)
	if err != nil {
		return SkillFile{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, info.Size()))
	return SkillFile{Path: name, Mode: uint32(info.Mode().Perm()), Content: content}, err
}

// Accept checks a skill's files that someone else read, and returns them as Read would.
func (b *SkillBudget) Accept(files []SkillFile) ([]SkillFile, error) {
	for _, file := range files {
		if err := b.spend(int64(len(file.Content))); err != nil {
			return nil, err
		}
	}
	return tidySkillFiles(slices.Clone(files))
}

// tidySkillFiles sorts files and keeps of each mode only whether it runs, so that one
// folder gives one image whoever read it.
func tidySkillFiles(files []SkillFile) ([]SkillFile, error) {
	if len(files) == 0 {
		return nil, fault.Invalid.Errorf("it has no files").Hint("A skill's folder has a SKILL.md, and a plugin's a .claude-plugin/plugin.json.")
	}
	slices.SortFunc(files, func(a, b SkillFile) int { return cmp.Compare(a.Path, b.Path) })
	seen := map[string]bool{}
	for i, file := range files {
		const longest = 1024
		if !fs.ValidPath(file.Path) || file.Path == "." || len(file.Path) > longest || checkLine(file.Path) != nil || slices.Contains(strings.Split(file.Path, "/"), ".git") {
			return nil, fault.Invalid.Errorf("%s is not a plain path inside it", quote(file.Path)).Hint("Rename or remove that file.")
		}
		for taken := file.Path; taken != "."; taken = path.Dir(taken) {
			if seen[taken] {
				return nil, fault.Invalid.Errorf("%s clashes with %s", quote(file.Path), quote(taken)).Hint("Send each file once.")
			}
		}
		seen[file.Path] = true
		if files[i].Mode = 0o644; file.Mode&0o100 != 0 {
			files[i].Mode = 0o755
		}
	}
	return files, nil
}
