package local

import (
	"encoding/json"
	"os"
	"path/filepath"

	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/hangar/hangar/internal/provider"
)

// layout is all that starting a sandbox takes, besides its disks. It names no
// path of the sandbox's folder, so a snapshot can carry it to another.
type layout struct {
	// Containers has the sandbox's own first, and then its services.
	Containers []container `json:"containers"`
	// Disks are the EROFS files, by their paths in the folder.
	Disks []string `json:"disks"`
	// Resources are those of the sandbox and its services together.
	Resources provider.Resources `json:"resources"`
	HostUsr   bool               `json:"host_usr"`
	Sudo      bool               `json:"sudo,omitempty"`
	// Hidden are the folders of the host's /usr that the sandbox does not see.
	Hidden []string `json:"hidden"`
	// Runsc is the program that started the sandbox, and alone can restore it.
	Runsc checksum `json:"runsc"`
}

// container is one of those that share a sandbox's kernel and loopback.
type container struct {
	Service string     `json:"service"` // "" for the sandbox's own
	Config  specs.Spec `json:"config"`
}

// mainContainer is the id of the sandbox's own container.
const mainContainer = "sandbox"

// id has an ending, since runsc allows no id to be the start of another.
func (c container) id() string {
	if c.Service == "" {
		return mainContainer
	}
	return "service." + c.Service + ".d"
}

// path is where in the sandbox's folder the container has file. Its own folder is runsc's bundle.
func (c container) path(file string) string {
	if c.Service == "" {
		return filepath.Clean(file)
	}
	return filepath.Join(c.id(), file)
}

// write puts the layout in the sandbox's folder, for runsc and for a snapshot.
func (l layout) write(in instance) error {
	for _, c := range l.Containers {
		if err := writeJSON(in.path(c.path("config.json")), c.Config); err != nil {
			return err
		}
	}
	return writeJSON(in.path(layoutFile), l)
}

// shared lists the files that a snapshot and its sandboxes have hard links to.
func (l layout) shared() []string { return append([]string{runscFile}, l.Disks...) }

func (l layout) share(from, to string) error {
	for _, file := range l.shared() {
		if err := linkFile(filepath.Join(from, file), filepath.Join(to, file)); err != nil {
			return err
		}
	}
	return nil
}

func readLayout(in instance) (l layout, err error) {
	err = readJSON(in.path(layoutFile), &l)
	return l, err
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// linkFile makes a hard link, and the folder that holds it.
func linkFile(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Link(from, to)
}
