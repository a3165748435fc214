package image

import (
	"archive/tar"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
)

// Room is what hangar's layer adds so that an image's own program can run as the
// sandbox's user. It is in the layer, and not mounted, so it is the same on every provider.
type Room struct {
	// Owned are folders that become the user's. What is in them keeps its owner.
	// One that cannot be a folder is passed over.
	Owned []string
	// OwnedIfPresent are the same, but are not made.
	OwnedIfPresent []string
	// Empty are folders of the user's that hide what the image has there.
	Empty []string
	// Links maps a path to the target of a symbolic link that takes its place.
	Links map[string]string
}

// WithRoom returns the stack for which [Store.Finish] makes room.
func (s Stack) WithRoom(room Room) Stack {
	s.room = &room
	return s
}

// kernelFolders are mounted over, so that nothing of the image shows in them.
var kernelFolders = []string{"/dev", "/proc", "/sys"}

func under(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func isKernels(name string) bool {
	return slices.ContainsFunc(kernelFolders, func(folder string) bool { return under(name, folder) })
}

// addRoom comes last, and leaves alone what the layer already has.
func (l *layer) addRoom(room Room) error {
	owned := map[string]bool{} // by real path; true if emptied too
	for _, name := range slices.Concat(room.Owned, room.OwnedIfPresent) {
		if resolved, ok := l.folderAt(name); ok && (l.has(name) || slices.Contains(room.Owned, name)) {
			owned[resolved] = false
		}
	}
	for _, name := range room.Empty {
		resolved, ok := l.folderAt(name)
		if !ok {
			return fault.Invalid.Errorf("%.200q cannot be a volume: a file or one of the kernel's folders is in the way", name).Hint("Choose another path.")
		}
		owned[resolved] = l.has(name)
	}
	for _, name := range slices.Sorted(maps.Keys(owned)) {
		if err := l.foldersTo(path.Dir(name)); err != nil {
			return err
		}
		if l.types[name] == 0 {
			l.folder(name, 0o755, link.UID)
		}
		if owned[name] {
			l.file(name+"/.wh..wh..opq", 0o644, nil)
		}
	}
	// The deepest first, so that a link which would hide another is found out.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(room.Links))) {
		if err := l.symlink(name, room.Links[name]); err != nil {
			return err
		}
	}
	return nil
}

// folderAt follows the links in name, and says whether a folder of the layer can be there.
func (l *layer) folderAt(name string) (resolved string, ok bool) {
	_, resolved = l.below.Lookup(name)
	for dir := resolved; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		if file, _ := l.below.Lookup(dir); file != nil && file.Type != tar.TypeDir || l.types[dir] == tar.TypeReg {
			return resolved, false
		}
	}
	return resolved, path.IsAbs(resolved) && resolved != "/" && !isKernels(resolved) && !strings.Contains(resolved, "/.wh.")
}

func (l *layer) symlink(name, target string) error {
	resolved := l.place(path.Clean(name))
	_, free := l.folderAt(path.Dir(resolved))
	free = (free || path.Dir(resolved) == "/") && !isKernels(resolved) && !strings.Contains(resolved, "/.wh.") && !under(resolved, link.ServiceFiles)
	for taken := range l.types {
		free = free && !under(taken, resolved)
	}
	if !free {
		return fault.Invalid.Errorf("no file can be put at %.200q: it would hide a volume, another file or one of hangar's own, or is not in a folder", name).
			Hint("Choose another path.")
	}
	if err := l.foldersTo(path.Dir(resolved)); err != nil {
		return err
	}
	l.add(tar.Header{Typeflag: tar.TypeSymlink, Name: resolved, Linkname: target, Mode: 0o777}, nil)
	return nil
}
