package local

// What a sandbox's processes have come to rely on in the machine, and a restore must find again.

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/hangar/hangar/internal/provider"
)

// cpuFeatures lists those that a program may have chosen its code by. The
// kernel's longer list would also change with the kernel.
func cpuFeatures() (features []string) {
	for _, family := range []any{cpu.X86, cpu.ARM64} {
		for field, value := range reflect.ValueOf(family).Fields() {
			if name, ok := strings.CutPrefix(field.Name, "Has"); ok && value.Bool() {
				features = append(features, name)
			}
		}
	}
	return features
}

func checkCPU(needed []string) error {
	present := cpuFeatures()
	for _, feature := range needed {
		if !slices.Contains(present, feature) {
			return provider.Spoiled("the CPU has changed since the snapshot, and lacks " + feature)
		}
	}
	return nil
}

// stamp changes when a file does. A folder's is the same whatever it holds.
type stamp struct {
	Type     fs.FileMode `json:"type,omitempty"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
}

func stampOf(file fs.FileInfo) stamp {
	if file.IsDir() {
		return stamp{Type: fs.ModeDir}
	}
	return stamp{file.Mode().Type(), file.Size(), file.ModTime().UnixNano()}
}

// goferRoot is where runsc mounts a container's files, in the namespace that they are opened in.
const goferRoot = "/root"

// hostFilesOf returns the files under /usr that a sandbox has open, mapped or as a working folder.
// A restore opens these again by name, and trusts what it finds; any other it looks up afresh.
// gVisor has a descriptor for each, and a checkpoint has just closed those that it only cached.
func hostFilesOf(in instance, hidden []string) (map[string]stamp, error) {
	kernels, err := findProcesses(in, kernelName)
	defer release(kernels)
	if err != nil || len(kernels) == 0 {
		return nil, errors.Join(err, in.whyGone())
	}
	folder := fmt.Sprintf("/proc/%d/fd", kernels[0].Pid)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	files := map[string]stamp{}
	for _, entry := range entries {
		descriptor := filepath.Join(folder, entry.Name())
		path, _ := os.Readlink(descriptor)
		path = strings.TrimSuffix(strings.TrimPrefix(path, goferRoot), " (deleted)")
		if file, err := os.Stat(descriptor); err == nil && within(path, []string{"/usr"}) && !within(path, hidden) {
			files[path] = stampOf(file)
		}
	}
	if _, mounted := files["/usr"]; !mounted {
		return nil, errors.New("this runsc does not show which files of /usr the sandbox has open")
	}
	return files, nil
}

// changedFile returns one of files that is no longer as it was, or "".
func changedFile(files map[string]stamp) string {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if file, err := os.Lstat(path); err != nil || stampOf(file) != files[path] {
			return path
		}
	}
	return ""
}
