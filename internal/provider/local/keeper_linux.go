package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/hangar/hangar/internal/fault"
)

// startCheck is the time between looks at a container that is starting. Every start waits half of it.
const startCheck = 3 * time.Millisecond

var errEnded = errors.New("the container has ended")

// launch is the start of one sandbox's containers, each under a keeper.
type launch struct {
	in         instance
	runsc      string
	layout     layout
	groups     []cgroup
	checkpoint string // a folder to restore from, or ""
}

// keeper is the runsc that started a container, and stays until that has ended.
type keeper struct {
	container container
	done      chan struct{}
}

func (k keeper) ended() bool {
	select {
	case <-k.done:
		return true
	default:
		return false
	}
}

// run waits for the containers to start, unless there is only one and it starts afresh.
func (l launch) run(ctx context.Context) error {
	lock, err := l.in.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	first, err := l.keep(l.layout.Containers[0], lock)
	services := l.layout.Containers[1:]
	if err != nil || len(services) == 0 && l.checkpoint == "" {
		return err
	}
	// Services join a kernel that is up, side by side. In a restore, the last to join sets it going.
	if err := l.await(ctx, first, first); err != nil {
		return err
	}
	keepers := make([]keeper, len(services))
	for i, service := range services {
		if keepers[i], err = l.keep(service, lock); err != nil {
			return err
		}
	}
	for _, k := range keepers {
		if err := l.await(ctx, k, first); err != nil {
			return err
		}
	}
	return nil
}

func (l launch) keep(c container, lock *os.File) (keeper, error) {
	log, err := os.OpenFile(l.in.path(c.path(logFile)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return keeper{}, err
	}
	defer log.Close()
	overlay := "--overlay2=all:" + overlayMedium
	if size := l.layout.Resources.DiskBytes; size > 0 {
		overlay += fmt.Sprint(",size=", size) // of each of a build's folders
	}
	flags := []string{"--network=none", "--host-uds=open", "--ignore-cgroups", overlay}
	if l.layout.Sudo {
		flags = append(flags, "--allow-suid")
	}
	verb := []string{"run"}
	if l.checkpoint != "" {
		verb = []string{"restore", "--background", "--image-path=" + l.checkpoint}
	}
	cmd := l.in.runsc(context.Background(), l.runsc, slices.Concat(flags, verb, []string{"--bundle=" + l.in.path(c.path(".")), c.id()})...)
	cmd.Args[0], cmd.SysProcAttr = keeperName, isolated()
	// The keeper and the kernel both hold on to their standard input.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = lock, log, log
	if err := spawn(cmd, l.groups); err != nil {
		return keeper{}, err
	}
	k := keeper{c, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its status is of no use: the next server could not learn it
		close(k.done)
	}()
	return k, nil
}

// await waits for k's container to start, and says why it has not.
func (l launch) await(ctx context.Context, k, first keeper) error {
	switch err := awaitStart(ctx, l.in, k.container, func() bool { return k.ended() || first.ended() }); {
	case !errors.Is(err, errEnded):
		return err
	case first.ended():
		return l.in.whyGone()
	case l.checkpoint != "":
		return fault.Failed.Errorf("gVisor refused the snapshot: %s", lastWords(l.in.path(k.container.path(logFile))))
	default:
		return fault.Failed.Errorf("the container of the service %s did not start: %s", k.container.Service, lastWords(l.in.path(k.container.path(logFile))))
	}
}

func awaitStart(ctx context.Context, in instance, c container, ended func() bool) error {
	for !in.started(c) {
		if ended() {
			return errEnded
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(startCheck):
		}
	}
	return nil
}

// started reads the file that `runsc state` would, which takes ten times as long as a look may.
func (in instance) started(c container) bool {
	var state specs.State
	err := readJSON(in.path(fmt.Sprintf("%s/%s_sandbox:%s.state", in.name(), c.id(), mainContainer)), &state)
	return err == nil && state.Status == specs.StateRunning
}
