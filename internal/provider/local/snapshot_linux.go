package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/provider"
)

var _ provider.Snapshotter = (*Provider)(nil)

// checkpointGrace is how long a checkpoint that nobody wants any more is still waited for.
// gVisor cannot be told to stop one, and must not be given a second meanwhile.
const checkpointGrace = 30 * time.Second

const (
	pagesFile        = "pages.img" // the bulk of a checkpoint
	writeBehindEvery = 20 * time.Millisecond
)

// Snapshot refuses to make what Restore would refuse, since its caller may go on to destroy the sandbox.
func (p *Provider) Snapshot(ctx context.Context, id, dir string) error {
	in, ok := p.instance(id)
	if !ok {
		return provider.ErrGone
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	err = p.snapshot(ctx, in, dir)
	if running, unknown := in.running(); err != nil && !running && unknown == nil {
		return in.whyGone()
	}
	return err
}

func (p *Provider) snapshot(ctx context.Context, in instance, dir string) error {
	l, err := readLayout(in)
	if err != nil {
		return err
	}
	if err := awaitStart(ctx, in, l.Containers[0], func() bool { running, _ := in.running(); return !running }); err != nil {
		return err
	}
	if err := p.keepRunsc(ctx, in, l.Runsc); err != nil {
		return fmt.Errorf("keep a copy of runsc: %w", err)
	}
	runsc, err := p.runscOf(in, l.Runsc)
	if err != nil {
		return err
	}
	if err := l.share(string(in), dir); err != nil {
		return err
	}
	failure := checkpoint(ctx, in, runsc, filepath.Join(dir, checkpointFolder))
	m := manifest{Layout: l, CPU: cpuFeatures()}
	if l.HostUsr {
		m.HostFiles, err = hostFilesOf(in, l.Hidden)
		// gVisor fails by itself on such a file, if it has noticed the change.
		if path := changedFile(m.HostFiles); path != "" {
			return fault.Failed.Errorf("%s has changed on this machine since the sandbox opened it", path)
		}
	}
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	if err := checkServices(in, l); err != nil {
		return err
	}
	return m.seal(dir, &p.checksums)
}

// checkServices looks for each service's keeper. A checkpoint that lacks a container cannot be restored.
func checkServices(in instance, l layout) error {
	for _, c := range l.Containers[1:] {
		keepers, err := findProcesses(in, keeperName, c.id())
		if release(keepers); err != nil {
			return err
		}
		if len(keepers) == 0 {
			return fault.Failed.Errorf("the container of the service %s has ended", c.Service)
		}
	}
	return nil
}

func checkpoint(ctx context.Context, in instance, runsc, dir string) error {
	// Callers take turns. runsc holds the lock too, in case the server dies.
	turn, err := os.Open(in.path(layoutFile))
	if err != nil {
		return err
	}
	defer turn.Close()
	if err := poll(ctx, func() (bool, error) { return tryLock(turn, unix.LOCK_EX) }); err != nil {
		return err
	}
	// Only what is not compressed can be restored in the background.
	cmd := in.runsc(ctx, runsc, "checkpoint", "--leave-running", "--compression=none", "--exclude-committed-zero-pages", "--image-path="+dir, mainContainer)
	var output strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = turn, &output, &output, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = nil, checkpointGrace
	if err := spawn(cmd, nil); err != nil {
		return err
	}
	writing, written := context.WithCancel(ctx)
	defer written()
	go writeBehind(writing, filepath.Join(dir, pagesFile))
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return nil
	case strings.Contains(output.String(), unix.ENOSPC.Error()):
		return fmt.Errorf("write the snapshot: %w", unix.ENOSPC)
	default:
		return fmt.Errorf("gVisor could not save the sandbox (%w): %s", err, plain.Cut(plain.Line(output.String()), logWidth))
	}
}

// writeBehind sends a growing file to disk until ctx ends. gVisor has written the memory well
// before the rest of a checkpoint, so little is then left for a sync to wait for.
func writeBehind(ctx context.Context, path string) {
	for tick := time.Tick(writeBehindEvery); ctx.Err() == nil; <-tick {
		if file, err := os.Open(path); err == nil {
			// Unlike a sync, this leaves a failure to write for the next sync to report.
			_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
			_ = file.Close()
		}
	}
}

// Restore returns once the sandbox runs. Its memory may still be on its way in, from files that gVisor holds open.
func (p *Provider) Restore(ctx context.Context, id, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	if err := p.checkMachine(m); err != nil {
		return err
	}
	in, err := p.newInstance(id)
	if err != nil {
		return err
	}
	if err := m.Layout.share(dir, string(in)); err != nil {
		return err
	}
	runsc, err := p.runscOf(in, m.Layout.Runsc)
	if err != nil {
		return err
	}
	// The check runs while gVisor starts. Until Connect, nothing in the sandbox can have any effect.
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	verdict := make(chan error, 1)
	go func() {
		damage := m.checkCheckpoint(dir, &p.checksums)
		if verdict <- damage; damage != nil {
			abandon(damage)
		}
	}()
	err = p.start(ctx, in, runsc, m.Layout, filepath.Join(dir, checkpointFolder))
	if damage := <-verdict; damage != nil {
		return errors.Join(damage, stop(context.WithoutCancel(ctx), in))
	}
	return err
}

// checkMachine says what has changed that the snapshot depends on.
func (p *Provider) checkMachine(m manifest) error {
	if path := changedFile(m.HostFiles); path != "" {
		return provider.Spoiled(path + " has changed since the snapshot")
	}
	if m.Layout.HostUsr && !slices.Equal(m.Layout.Hidden, p.hiddenUsr()) {
		return provider.Spoiled("the folders to hide in /usr have changed since the snapshot")
	}
	return checkCPU(m.CPU)
}
