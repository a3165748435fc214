package local

// Only the runsc that started a sandbox can save or restore it, and an upgrade replaces
// that file. So a snapshot has a copy, and so has every sandbox that is made from one.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hangar/hangar/internal/fault"
)

func (p *Provider) findRunsc() (string, error) {
	path, err := exec.LookPath(p.runsc)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// keepRunsc sees to it that a running sandbox's folder has the copy.
func (p *Provider) keepRunsc(ctx context.Context, in instance, sum checksum) error {
	program := disk{name: fmt.Sprintf("%x-%x", sum.Size, sum.CRC), file: runscFile, write: func(_ context.Context, out *os.File) error {
		keepers, err := findProcesses(in, keeperName, mainContainer)
		defer release(keepers)
		if err != nil || len(keepers) == 0 {
			return errors.Join(err, in.whyGone())
		}
		running, err := os.Open(fmt.Sprintf("/proc/%d/exe", keepers[0].Pid))
		if err != nil {
			return err
		}
		defer running.Close()
		_, err = io.Copy(out, running)
		return err
	}}
	return p.roots.use(ctx, program, func(cached string) error {
		if err := os.Link(cached, in.path(runscFile)); !errors.Is(err, os.ErrExist) {
			return err
		}
		return nil
	})
}

// runscOf returns the runsc with that checksum: the installed one if it will do, or else the sandbox's copy.
func (p *Provider) runscOf(in instance, sum checksum) (string, error) {
	if installed, same := p.installed(sum); same {
		return installed, nil
	}
	if kept, err := p.checksums.of(in.path(runscFile)); err != nil || kept != sum {
		return "", damaged(runscFile, err)
	}
	return in.path(runscFile), nil
}

func (p *Provider) installed(sum checksum) (path string, same bool) {
	path, err := p.findRunsc()
	if err != nil {
		return "", false
	}
	found, err := p.checksums.of(path)
	return path, err == nil && found == sum
}

// CheckCurrent implements [provider.Snapshotter].
func (p *Provider) CheckCurrent(dir string) error {
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	if _, same := p.installed(m.Layout.Runsc); !same {
		return fault.Failed.Errorf("runsc has changed since the snapshot")
	}
	return nil
}
