package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/internal/provider"
)

// What a snapshot's folder holds, besides hard links to the sandbox's disks and its runsc.
const (
	manifestFile     = "manifest.json" // written last
	checkpointFolder = "checkpoint"    // runsc's: the kernel, the memory and all that was written to files
)

// snapshotFormat changes whenever an older snapshot could not be restored.
const snapshotFormat = 1

// manifest says what a snapshot holds, and what it needs of the machine. gVisor checks little of either.
type manifest struct {
	Format     int                 `json:"format"`
	Layout     layout              `json:"layout"`
	Checkpoint map[string]checksum `json:"checkpoint"` // by name
	// DiskSizes is all that is checked of the disks: they are large, and shared with every other start.
	DiskSizes map[string]int64 `json:"disk_sizes"`
	CPU       []string         `json:"cpu"`
	HostFiles map[string]stamp `json:"host_files"`
}

// sealed is the form of a manifest on disk.
type sealed struct {
	Checksum checksum        `json:"checksum"`
	Manifest json.RawMessage `json:"manifest"`
}

// damaged is for a file that is not as it should be. cause is the error, if any, of reading it.
func damaged(file string, cause error) error {
	if errors.As(cause, new(*fs.PathError)) && !errors.Is(cause, fs.ErrNotExist) {
		return cause
	}
	return provider.Spoiled("the snapshot is damaged: " + filepath.Base(file) + " is missing or has changed")
}

// seal takes stock of the files in dir, and returns once they and the manifest are on disk.
func (m manifest) seal(dir string, sums *checksums) error {
	m.Format, m.Checkpoint, m.DiskSizes = snapshotFormat, map[string]checksum{}, map[string]int64{}
	for _, disk := range m.Layout.shared() {
		file, err := os.Stat(filepath.Join(dir, disk))
		if err != nil {
			return err
		}
		m.DiskSizes[disk] = file.Size()
	}
	entries, err := os.ReadDir(filepath.Join(dir, checkpointFolder))
	if err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return syncTree(dir) })
	both.Go(func() (err error) {
		for _, entry := range entries {
			if m.Checkpoint[entry.Name()], err = sums.of(filepath.Join(dir, checkpointFolder, entry.Name())); err != nil {
				break
			}
		}
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	var s sealed
	if s.Manifest, err = json.Marshal(m); err != nil {
		return err
	}
	s.Checksum, _ = checksumOf(bytes.NewReader(s.Manifest))
	path := filepath.Join(dir, manifestFile)
	if err := writeJSON(path, s); err != nil {
		return err
	}
	return errors.Join(syncFile(path), syncFile(dir), syncFile(filepath.Dir(dir)))
}

func syncTree(top string) error {
	return filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncFile(path)
	})
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// readManifest also checks all that is quick to check of the files.
func readManifest(dir string) (m manifest, _ error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return m, provider.Spoiled("the snapshot has been deleted")
	}
	var s sealed
	err := readJSON(filepath.Join(dir, manifestFile), &s)
	if sum, _ := checksumOf(bytes.NewReader(s.Manifest)); err != nil || sum != s.Checksum {
		return m, damaged(manifestFile, err)
	}
	if json.Unmarshal(s.Manifest, &m) != nil || m.Format != snapshotFormat {
		return m, provider.Spoiled("the snapshot was made by another version of hangar")
	}
	for disk, size := range m.DiskSizes {
		if file, err := os.Stat(filepath.Join(dir, disk)); err != nil || file.Size() != size {
			return m, damaged(disk, err)
		}
	}
	return m, nil
}

// checkCheckpoint covers every byte that runsc wrote.
func (m manifest) checkCheckpoint(dir string, sums *checksums) error {
	for name, want := range m.Checkpoint {
		if got, err := sums.of(filepath.Join(dir, checkpointFolder, name)); err != nil || got != want {
			return damaged(name, err)
		}
	}
	return nil
}
