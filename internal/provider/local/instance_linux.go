package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/retry"
)

// What a sandbox's folder holds, besides runsc's config.json and state, and a folder for each service.
const (
	rootFile    = "root.erofs"  // a hard link into the cache, as is buildFile
	runscFile   = "runsc"       // another, once there has been a snapshot
	lockFile    = "alive"       // locked for as long as runsc or the sandbox lives
	logFile     = "log"         // the output of runsc and the agent
	layoutFile  = "layout.json" // locked during a checkpoint
	cgroupsFile = "cgroups"     // written before the cgroups that it names are made
	linkFolder  = "link"        // mounted in the sandbox, for root alone
	emptyFolder = "empty"       // mounted over what is hidden
)

// buildFolders are mounted from a build, each from a file of its own.
var buildFolders = []string{link.Workspace, link.Home}

func buildFile(folder string) string { return filepath.Base(folder) + ".erofs" }

// instance is a sandbox's folder.
type instance string

// name is unique on the machine. It also names the container and its cgroups.
func (in instance) name() string { return filepath.Base(string(in)) }

func (in instance) path(file string) string { return filepath.Join(string(in), file) }

func (in instance) make() error {
	if err := os.MkdirAll(filepath.Dir(string(in)), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(string(in), 0o700); errors.Is(err, fs.ErrExist) {
		return fault.Conflict.Errorf("the sandbox %s exists already", in.name())
	} else if err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir(in.path(linkFolder), 0o700),
		os.Mkdir(in.path(emptyFolder), 0o755),
		os.Chmod(in.path(emptyFolder), 0o755), // whatever the umask
	)
}

// lock returns a file that marks the sandbox as running until every copy of it is closed.
func (in instance) lock() (*os.File, error) {
	file, err := os.OpenFile(in.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (in instance) running() (bool, error) {
	file, err := os.Open(in.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	taken, err := tryLock(file, unix.LOCK_SH)
	return !taken && err == nil, err
}

// tryLock does not wait. That another has the lock is no error.
func tryLock(file *os.File, how int) (taken bool, _ error) {
	err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// poll calls done, less and less often, until it is true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 2 * time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
