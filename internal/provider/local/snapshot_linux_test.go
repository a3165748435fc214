package local_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/local"
)

// wantRefusal also wants nothing left running.
func wantRefusal(t *testing.T, snapshot hangartest.Snapshot, words string) {
	t.Helper()
	in, err := snapshot.Try(t.Context(), t)
	if err == nil || err.Error() != words {
		t.Errorf("Restore: %v, want %q", err, words)
	}
	list, err := in.Provider.List(t.Context())
	must(t, err)
	if slices.Contains(list, provider.Instance{ID: in.ID, Running: true}) {
		t.Error("the refused sandbox is running")
	}
}

func TestRestoreRefusesDamage(t *testing.T) {
	in := hangartest.NewInstance(t)
	snapshot := in.Snapshot(t) // with no link, and perhaps before gVisor is up
	flip := func(content []byte) []byte {
		content[len(content)/2] ^= 1
		return content
	}
	truncate := func(content []byte) []byte { return content[:len(content)/2] }
	files, err := filepath.Glob(filepath.Join(snapshot.Dir, "checkpoint", "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the checkpoint's files: %v, %v", files, err)
	}
	disk := filepath.Join(snapshot.Dir, "root.erofs")
	for _, file := range append(files, filepath.Join(snapshot.Dir, "manifest.json"), disk) {
		refusal := "the snapshot is damaged: " + filepath.Base(file) + " is missing or has changed"
		content, err := os.ReadFile(file)
		must(t, err)
		must(t, os.Remove(file))
		wantRefusal(t, snapshot, refusal)
		must(t, os.WriteFile(file, truncate(content), 0o600))
		wantRefusal(t, snapshot, refusal)
		must(t, os.WriteFile(file, content, 0o600))
		hangartest.Run(t, snapshot.Restore(t).Connect(t, nil), "true")
		if file == disk {
			continue
		}
		// A file that has passed is not trusted for its size and time of modification.
		passed, err := os.Stat(file)
		must(t, err)
		must(t, errors.Join(os.WriteFile(file, flip(content), 0o600), os.Chtimes(file, time.Time{}, passed.ModTime())))
		wantRefusal(t, snapshot, refusal)
		must(t, os.WriteFile(file, flip(content), 0o600))
	}
}

func TestSnapshotsKeepTheirRunsc(t *testing.T) {
	program, err := os.ReadFile(filepath.Join(hangartest.Bin(t, "hangar-runsc"), "hangar-runsc"))
	must(t, err)
	runsc := filepath.Join(t.TempDir(), "runsc")
	install := func(program []byte) {
		syscall.ForkLock.RLock() // a child that held the file open would keep it from running
		defer syscall.ForkLock.RUnlock()
		must(t, errors.Join(os.WriteFile(runsc+".new", program, 0o755), os.Rename(runsc+".new", runsc)))
	}
	install(program)
	p, err := local.New(local.Options{Dir: t.TempDir(), Installation: hangartest.NewID(), Runsc: runsc})
	must(t, err)
	in := hangartest.Start(t, p, hangartest.HostImage(t), provider.Resources{})
	hangartest.Run(t, in.Connect(t, nil), "touch ~/before")

	// What takes its place could neither save nor restore anything.
	install([]byte("#!/bin/sh\nexit 1"))
	snapshot := in.Snapshot(t)
	_, err = p.Prune(t.Context(), nil, time.Now())
	must(t, err)
	if err := p.CheckCurrent(snapshot.Dir); err == nil || err.Error() != "runsc has changed since the snapshot" {
		t.Errorf("CheckCurrent: %v, want a refusal", err)
	}
	hangartest.Run(t, snapshot.Restore(t).Snapshot(t).Restore(t).Connect(t, nil), "ls ~/before")

	install(program)
	must(t, p.CheckCurrent(snapshot.Dir))
}

// inOwnMounts says whether the test may mount things. If not, it runs the test again where it may.
func inOwnMounts(t *testing.T) bool {
	const variable = "HANGAR_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1", hangartest.BinVariable+"="+hangartest.Bin(t, "hangar-agent", "hangar-runsc"))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func mountMemory(t *testing.T, folder, options string) {
	must(t, unix.Mount("tmpfs", folder, "tmpfs", 0, options))
	t.Cleanup(func() { must(t, unix.Unmount(folder, unix.MNT_DETACH)) })
}

func TestSnapshotsNeedTheSameHostFiles(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	const folder = "/usr/sbin" // which nothing here needs
	sleep, err := os.ReadFile("/usr/bin/sleep")
	must(t, err)
	mountMemory(t, folder, "mode=755")
	// upgrade replaces a file as a package manager does, and returns what undoes that.
	upgrade := func(name string, content []byte) (undo func()) {
		path := filepath.Join(folder, name)
		_ = os.Link(path, path+".old")
		must(t, errors.Join(os.WriteFile(path+".new", content, 0o755), os.Rename(path+".new", path)))
		return func() { must(t, os.Rename(path+".old", path)) }
	}
	for _, name := range []string{"sleep", "open", "read"} {
		upgrade(name, sleep)
	}
	in := hangartest.NewInstance(t)
	conn := in.Connect(t, nil)
	hangartest.Run(t, conn, `cd /usr/sbin; cat read >/dev/null; ls; ./sleep 999 <open >/dev/null 2>&1 &
		until grep -qs /usr/sbin/sleep /proc/$!/maps; do :; done`)
	snapshot := in.Snapshot(t)

	upgrade("read", []byte("changed "))
	upgrade("added", []byte("added"))
	if got := hangartest.Run(t, snapshot.Restore(t).Connect(t, nil), "cd /usr/sbin; cat read add*"); got != "changed added" {
		t.Errorf("files that were not in use read %q after a restore", got)
	}
	for _, name := range []string{"sleep", "open"} {
		undo := upgrade(name, append(sleep, 0))
		wantRefusal(t, snapshot, folder+"/"+name+" has changed since the snapshot")
		undo()
	}

	// What could not be restored is not saved, and the attempt does the sandbox no harm.
	upgrade("sleep", append(sleep, 0))
	for _, script := range []string{"/usr/sbin/sleep 0", "true"} {
		if err := in.Provider.(provider.Snapshotter).Snapshot(t.Context(), in.ID, t.TempDir()); err == nil || !strings.Contains(err.Error(), "/usr/sbin/sleep has changed") {
			t.Errorf("Snapshot: %v, want a refusal", err)
		}
		hangartest.Run(t, conn, script)
	}
}

func TestSandboxOutlivesASnapshotThatFillsTheDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	dir := t.TempDir()
	mountMemory(t, dir, "size=128m")
	p := hangartest.Local(t, dir, hangartest.NewID())
	in := hangartest.Start(t, p, hangartest.HostImage(t), provider.Resources{})
	conn := in.Connect(t, nil)
	hangartest.Run(t, conn, "yes | head -c 128M >/dev/shm/large")
	snapshot := hangartest.Snapshot{Of: in, Dir: filepath.Join(dir, "snapshot")}
	must(t, os.Mkdir(snapshot.Dir, 0o700))
	if err := p.Snapshot(t.Context(), in.ID, snapshot.Dir); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("Snapshot: %v, want ENOSPC", err)
	}
	must(t, errors.Join(os.RemoveAll(snapshot.Dir), os.Mkdir(snapshot.Dir, 0o700)))
	hangartest.Run(t, conn, "mv /dev/shm/large /dev/shm/small; truncate -s 2 /dev/shm/small")
	must(t, p.Snapshot(t.Context(), in.ID, snapshot.Dir))
	hangartest.Run(t, snapshot.Restore(t).Connect(t, nil), "grep -x y /dev/shm/small")
}

func TestSnapshotsASandboxNearItsMemoryLimit(t *testing.T) {
	p := hangartest.Local(t, t.TempDir(), hangartest.NewID())
	in := hangartest.Start(t, p, hangartest.HostImage(t), provider.Resources{MemoryBytes: 256 << 20})
	conn := in.Connect(t, nil)
	const sum = "cksum /dev/shm/large large"
	// dd holds its block for as long as nothing reads it.
	want := hangartest.Run(t, conn, `yes | head -c 120M | tee /dev/shm/large >large
		(dd if=large bs=70M count=1 | { head -c 1 >full; sleep 999; }) >/dev/null 2>&1 &
		until [ -s full ]; do sleep 0.02; done; `+sum)
	snapshot := in.Snapshot(t)
	hangartest.Run(t, conn, "true")
	if got := hangartest.Run(t, snapshot.Restore(t).Connect(t, nil), sum); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSnapshotRefusesASandboxThatLostAService(t *testing.T) {
	p, host := hangartest.Local(t, t.TempDir(), hangartest.NewID()), hangartest.HostImage(t)
	db, unit := hangartest.EchoService(t, "db", 8001)
	fresh := hangartest.StartSpec(t, p, host.Env, provider.Spec{Root: host.Root, AsRoot: true, Services: []provider.Service{db}})
	must(t, fresh.Serve(t, nil, unit).Close())
	for _, in := range []*hangartest.Instance{fresh, fresh.Snapshot(t).Restore(t)} {
		conn := in.Connect(t, nil)
		// Only root can end the container.
		hangartest.Run(t, conn, "kill -9 -1; hangar-agent svc restart db && hangar-agent svc wait db")
		in.Snapshot(t)
		_, err := conn.Run(t.Context(), link.Command{Script: "kill -9 -1", Root: true}, nil, nil, nil)
		must(t, err)
		for tries := 0; err == nil && tries < 10; tries++ { // the container takes a moment to end
			err = p.Snapshot(t.Context(), in.ID, t.TempDir())
		}
		if err == nil || err.Error() != "the container of the service db has ended" {
			t.Errorf("Snapshot: %v, want a refusal", err)
		}
		hangartest.Run(t, conn, "true")
	}
}
