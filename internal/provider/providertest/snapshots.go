package providertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

// runSnapshots runs what is asked of a [provider.Snapshotter], if the subject is one.
func runSnapshots(t *testing.T, subject Subject) {
	if _, ok := newRig(t, subject).provider.(provider.Snapshotter); !ok {
		return
	}
	for name, test := range map[string]func(*rig){
		"RestoresProcessesAndFiles":       restoresProcessesAndFiles,
		"RestoresManyAtOnce":              restoresManyAtOnce,
		"SnapshotsWhatWasRestored":        snapshotsWhatWasRestored,
		"SnapshotOutlivesAllElse":         snapshotOutlivesAllElse,
		"SnapshotLeavesCommandsRunning":   snapshotLeavesCommandsRunning,
		"SnapshotsAtOnceOrAbandoned":      snapshotsAtOnceOrAbandoned,
		"RestoresTheClock":                restoresTheClock,
		"RestoresWatchers":                restoresWatchers,
		"RestoresNoEventThatWasGivenUp":   restoresNoEventThatWasGivenUp,
		"RestoresLimits":                  restoresLimits,
		"RestoresServicesAndConnections":  restoresServicesAndConnections,
		"DestroysARestoreAtAnyStage":      destroysRestoreAtAnyStage,
		"RefusesWhatIsGoneOrIsNoSnapshot": refusesWhatIsGone,
	} {
		t.Run(name, func(t *testing.T) { test(newRig(t, subject)) })
	}
}

// fork restores a new snapshot of in.
func (r *rig) fork(in *hangartest.Instance) *link.Conn {
	r.Helper()
	return in.Snapshot(r).Restore(r).Connect(r, nil)
}

// startCounter leaves a process that answers each [count] with the next number, which only its memory holds.
// It keeps both pipes open, since under gVisor an open that waits can miss a peer that is soon gone.
const (
	startCounter = `mkfifo /tmp/ask /tmp/answer; bash -c 'while read; do echo $((++n)); done' <>/tmp/ask 1<>/tmp/answer 2>/dev/null &`
	count        = `echo >/tmp/ask; head -n1 /tmp/answer`
)

func restoresProcessesAndFiles(r *rig) {
	const files = "/workspace/note ~/note /tmp/note /dev/shm/note"
	spec := r.spec()
	spec.Root.Build = r.build()
	parent := r.start(spec)
	conn := parent.Connect(r, nil)
	r.wantOutput(conn, "printf a | tee "+files+" >/dev/null; rm ~/tool; "+startCounter+count, "1")
	child := r.fork(parent)

	r.wantOutput(conn, "printf p | tee -a "+files+" >/dev/null; "+count+"; "+count, "2\n3")
	r.wantOutput(child, "printf c | tee -a "+files+" >/dev/null; "+count, "2")
	r.wantOutput(conn, "cat "+files, "apapapap")
	r.wantOutput(child, "cat "+files+" built; ls ~", "acacacacyesnote")
	r.wantOutput(child, `echo $(id -u) $(grep CapEff /proc/self/status)`, "1000 CapEff: 0000000000000000")
}

func restoresManyAtOnce(r *rig) {
	parent, conn := r.boot(provider.Resources{})
	r.wantOutput(conn, startCounter+count, "1")
	snapshot := parent.Snapshot(r)
	children := make([]*hangartest.Instance, 4)
	var restores errgroup.Group
	for i := range children {
		restores.Go(func() (err error) {
			children[i], err = snapshot.Try(r.ctx, r)
			return err
		})
	}
	r.must(restores.Wait())
	for i, child := range children {
		child.Config.Hostname = fmt.Sprint("child-", i)
		r.wantOutput(child.Connect(r, nil), "printenv HOSTNAME >>names; cat names; "+count, child.Config.Hostname+"\n2")
	}
}

func snapshotsWhatWasRestored(r *rig) {
	in, conn := r.boot(provider.Resources{})
	r.wantOutput(conn, startCounter+count+" | tee counts", "1")
	for _, want := range []string{"1 2", "1 2 3", "1 2 3 4"} {
		snapshot := in.Snapshot(r)
		r.must(r.provider.Destroy(r.ctx, in.ID))
		in = snapshot.Restore(r)
		r.must(os.RemoveAll(snapshot.Dir))
		r.wantOutput(in.Connect(r, nil), count+" >>counts; echo $(cat counts)", want)
	}
	r.wantList(r.provider, provider.Instance{ID: in.ID, Running: true})
}

func snapshotOutlivesAllElse(r *rig) {
	spec := r.spec()
	spec.Root.Build = r.build()
	in := r.start(spec)
	r.wantOutput(in.Connect(r, nil), startCounter+count, "1")
	snapshot := in.Snapshot(r)
	r.must(r.provider.Destroy(r.ctx, in.ID))
	if cache, ok := r.provider.(provider.Cache); ok {
		_, err := cache.Prune(r.ctx, nil, time.Now())
		r.must(err)
	}
	r.wantList(r.provider)
	snapshot.Of.Provider = r.subject.Open(r.T, r.dir, r.installation)
	r.wantOutput(snapshot.Restore(r).Connect(r, nil), count+"; cat ~/tool", "2\nyes")
}

func snapshotLeavesCommandsRunning(r *rig) {
	in, conn := r.boot(provider.Resources{})
	_, cat, err := link.Exec.Open(r.ctx, conn, link.Command{Args: []string{"cat"}})
	r.must(err)
	for _, line := range []string{"first\n", "second\n"} {
		_, err := io.WriteString(cat, line)
		r.must(err)
		in.Snapshot(r)
	}
	r.must(cat.CloseWrite())
	var output strings.Builder
	if exit, err := link.Wait(cat, &output, &output); err != nil || exit.Code != 0 || output.String() != "first\nsecond\n" {
		r.Errorf("cat: %+v, %v, with the output %q", exit, err, &output)
	}
}

func snapshotsAtOnceOrAbandoned(r *rig) {
	in, conn := r.boot(provider.Resources{})
	r.wantOutput(conn, startCounter+count, "1")
	patiences := []time.Duration{0, 20 * time.Millisecond, 60 * time.Millisecond, hangartest.Patience, hangartest.Patience}
	snapshots := make([]hangartest.Snapshot, len(patiences))
	var all errgroup.Group
	for i, patience := range patiences {
		snapshots[i] = hangartest.Snapshot{Of: in, Dir: r.TempDir()}
		all.Go(func() error {
			ctx, cancel := context.WithTimeout(r.ctx, patience)
			defer cancel()
			if err := r.provider.(provider.Snapshotter).Snapshot(ctx, in.ID, snapshots[i].Dir); !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			return nil
		})
	}
	r.must(all.Wait())
	r.wantOutput(conn, count, "2")
	for _, snapshot := range snapshots[len(snapshots)-2:] {
		r.wantOutput(snapshot.Restore(r).Connect(r, nil), count, "2")
	}
}

func restoresTheClock(r *rig) {
	const slack = 250 * time.Millisecond
	in, _ := r.boot(provider.Resources{})
	snapshot := in.Snapshot(r)
	time.Sleep(4 * slack) // which a clock that had stopped would lack
	conn := snapshot.Restore(r).Connect(r, nil)
	before := time.Now()
	nanoseconds, err := strconv.ParseInt(hangartest.Run(r, conn, "date +%s%N"), 10, 64)
	r.must(err)
	if got, after := time.Unix(0, nanoseconds), time.Now(); got.Before(before.Add(-slack)) || got.After(after.Add(slack)) {
		r.Errorf("the sandbox's time was %v, between %v and %v", got, before, after)
	}
}

// install puts one of hangartest's programs in the home folder.
func (r *rig) install(conn *link.Conn, program string) {
	r.Helper()
	script := fmt.Sprintf("cat >~/%s; chmod +x ~/%[1]s", program)
	_, err := conn.Run(r.ctx, link.Command{Script: script}, bytes.NewReader(hangartest.Program(r, program)), nil, nil)
	r.must(err)
}

func restoresWatchers(r *rig) {
	spec := r.spec()
	spec.Root.Build = r.build()
	in := r.start(spec)
	conn := in.Connect(r, nil)
	r.install(conn, "watch")
	seen := func(lines int) string {
		return fmt.Sprintf("until [ $(wc -l <~/seen) -ge %d ]; do sleep 0.02; done; echo $(cat ~/seen)", lines)
	}
	r.wantOutput(conn, ": >~/seen; ~/watch /workspace /tmp >~/seen 2>&1 & "+seen(1), "watching")
	child := r.fork(in)
	for _, conn := range []*link.Conn{child, conn} {
		r.wantOutput(conn, "echo >>built; echo >new; echo >/tmp/scratch; "+seen(4), "watching built new scratch")
	}
}

// A server has freed what such an event would point to, and crashes on it.
func restoresNoEventThatWasGivenUp(r *rig) {
	in := r.start(r.spec())
	conn := in.Connect(r, nil)
	r.install(conn, "forget")
	r.wantOutput(conn, "mkfifo /tmp/go; : >~/seen; (~/forget; echo ended) <>/tmp/go >~/seen 2>&1 & until [ -s ~/seen ]; do sleep 0.02; done; cat ~/seen", "waiting")
	r.wantOutput(r.fork(in), "echo >/tmp/go; until grep -q ended ~/seen; do sleep 0.02; done; echo $(cat ~/seen)", "waiting first ended")
}

func restoresLimits(r *rig) {
	in, _ := r.boot(provider.Resources{DiskBytes: 32 << 20, MemoryBytes: 256 << 20})
	conn := r.fork(in)
	_, output := hangartest.Try(r, conn, "head -c 64M /dev/zero >large")
	r.wantLimit("disk", strings.Contains(output, "No space left"), output)
	exit, err := conn.Run(r.ctx, link.Command{Script: hog(600)}, nil, nil, nil)
	r.wantLimit("memory", err != nil || exit.Code != 0, "")
}

// restoresServicesAndConnections keeps one connection open throughout, as a database's pool would.
func restoresServicesAndConnections(r *rig) {
	if !r.provider.Capabilities().Services {
		return
	}
	const pool = `mkfifo /tmp/ask /tmp/answer; bash -c 'exec 3<>/dev/tcp/127.0.0.1/8001
		while read -r method body; do
			printf "%s /file/data/row HTTP/1.1\r\nHost: db\r\nContent-Length: %d\r\n\r\n%s" $method ${#body} "$body" >&3
			while read -r name value <&3 && ((${#name} > 1)); do [ $name != Content-Length: ] || length=${value%?}; done
			echo "$(head -c $length <&3)"
		done' <>/tmp/ask 1<>/tmp/answer 2>/dev/null &`
	ask := func(request string) string { return "echo " + request + " >/tmp/ask; head -n1 /tmp/answer; " }
	first, firstUnit := hangartest.EchoService(r, "db", 8001)
	second, secondUnit := hangartest.EchoService(r, "cache", 8002)
	spec := r.spec()
	spec.Services = []provider.Service{first, second}
	in := r.start(spec)
	conn := in.Serve(r, nil, firstUnit, secondUnit)
	hangartest.Run(r, conn, pool+ask("PUT seed"))

	snapshot := in.Snapshot(r)
	r.wantOutput(conn, ask("PUT parent")+ask("GET"), "parent")
	child := snapshot.Restore(r)
	childConn := child.Connect(r, nil)
	r.wantOutput(childConn, ask("GET")+ask("PUT child"), "seed")
	r.wantOutput(snapshot.Restore(r).Connect(r, nil), ask("GET"), "seed")
	grandchild := r.fork(child)
	r.wantOutput(grandchild, ask("GET"), "child")
	hangartest.Run(r, grandchild, "hangar-agent svc restart cache && hangar-agent svc wait cache && "+hangartest.Get("cache:8002/"))
}

func destroysRestoreAtAnyStage(r *rig) {
	in, _ := r.boot(provider.Resources{CPUs: 1, MemoryBytes: 1 << 30})
	snapshot := in.Snapshot(r)
	r.must(r.provider.Destroy(r.ctx, in.ID))
	for _, after := range []time.Duration{0, 5, 20, 50, 100, 200} {
		ctx, cancel := context.WithTimeout(r.ctx, after*time.Millisecond)
		child, err := snapshot.Try(ctx, r)
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			r.Error(err)
		}
		r.must(r.provider.Destroy(r.ctx, child.ID))
		r.wantList(r.provider)
	}
}

func refusesWhatIsGone(r *rig) {
	in, _ := r.boot(provider.Resources{})
	r.must(r.provider.Destroy(r.ctx, in.ID))
	failed := hangartest.Snapshot{Of: in, Dir: r.TempDir()}
	if err := r.provider.(provider.Snapshotter).Snapshot(r.ctx, in.ID, failed.Dir); !errors.Is(err, provider.ErrGone) {
		r.Errorf("Snapshot: %v, want ErrGone", err)
	}
	for _, state := range []string{"empty", "deleted"} {
		if _, err := failed.Try(r.ctx, r); err == nil {
			r.Errorf("Restore took a folder that was %s", state)
		}
		r.must(os.RemoveAll(failed.Dir))
	}
}
