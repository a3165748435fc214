//go:build e2e

package kubernetes_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/kubernetes"
)

func (r *rig) boot(t *testing.T, options kubernetes.Options, resources provider.Resources) *hangartest.Instance {
	t.Helper()
	return hangartest.Start(t, kubernetes.New(options), r.debian, resources)
}

func (r *rig) podOf(t *testing.T, in *hangartest.Instance) string {
	t.Helper()
	return r.Kubectl(t, "", "get", "pods", "--selector", "hangar.dev/sandbox="+in.ID, "--output", "jsonpath={.items[0].metadata.name}")
}

// wantWords wants an error that has the words, in its message or its hint.
func wantWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error()+fault.HintOf(err), word) {
			t.Errorf("no %q in the error: %v\n%s", word, err, fault.HintOf(err))
		}
	}
}

func whyUnlinked(t *testing.T, in *hangartest.Instance) error {
	conn, err := in.Provider.Connect(t.Context(), in.ID)
	if err == nil {
		must(t, conn.Close())
	}
	return err
}

// forgetful is a registry that loses all that it is given.
type forgetful struct{ kubernetes.Registry }

func (forgetful) Push(context.Context, v1.Image, ...name.Tag) error { return nil }

func TestE2EPods(t *testing.T) {
	shared := newRig(t)
	for name, test := range map[string]func(*testing.T, *rig){
		"LinkOverExec": linkOverExec, "LinkOnlyToTheirOwnAgent": linkOnlyToOwnAgent, "AreConfined": areConfined,
		"SayThatNoNodeHasRoom": sayNoRoom, "SayThatTheyCannotPull": sayUnpullable, "SayThatTheyWereEvicted": sayEvicted,
		"OfOthersAreLeftAlone": othersAreLeftAlone, "KeepTheirImagesInTheRegistry": keepImages,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := *shared
			r.options.Installation = hangartest.NewID()
			test(t, &r)
		})
	}
}

func linkOverExec(t *testing.T, r *rig) {
	r.options.Link = ""
	in := r.boot(t, r.options, provider.Resources{})
	conn := in.Connect(t, nil)
	var echoed strings.Builder
	sent := strings.Repeat(rand.Text(), 200_000)
	_, err := conn.Run(t.Context(), link.Command{Script: "tee kept"}, strings.NewReader(sent), &echoed, io.Discard)
	if must(t, err); echoed.String() != sent {
		t.Errorf("%d bytes went in, and %d others came out", len(sent), echoed.Len())
	}
	// The bridge has the workload's user, and only it goes.
	if _, err := conn.Run(t.Context(), link.Command{Script: "kill -KILL -1; sleep 600"}, nil, nil, nil); !errors.Is(err, link.ErrDropped) {
		t.Errorf("the link did not run through a process in the pod: %v", err)
	}
	in.Provider = kubernetes.New(r.options)
	conn = in.Connect(t, nil)
	hangartest.Run(t, conn, fmt.Sprintf("test $(wc -c <kept) = %d", len(sent)))
	must(t, in.Provider.Destroy(t.Context(), in.ID))
	select {
	case <-conn.Done():
	case <-time.After(hangartest.Patience):
		t.Error("the link outlived its sandbox")
	}
}

// linkOnlyToOwnAgent swaps two streams, as if one pod had taken the other's address.
func linkOnlyToOwnAgent(t *testing.T, r *rig) {
	var streams []link.Pinned
	both := []*hangartest.Instance{r.boot(t, r.options, provider.Resources{}), r.boot(t, r.options, provider.Resources{})}
	for _, in := range both {
		raw, err := in.Provider.Connect(t.Context(), in.ID)
		must(t, err)
		streams = append(streams, raw.(link.Pinned))
	}
	defer streams[0].Close()
	_, err := link.Connect(t.Context(), link.Pinned{Conn: streams[1].Conn, Agent: streams[0].Agent}, both[1].Key, nil)
	wantWords(t, err, "host key mismatch")
}

func areConfined(t *testing.T, r *rig) {
	r.options.CPURequestFraction = 0.01
	in := r.boot(t, r.options, provider.Resources{CPUs: 2, MemoryBytes: 512 << 20})
	conn := in.Connect(t, nil)
	got := hangartest.Run(t, conn, `dmesg | grep -o -m1 gVisor; grep ^Uid /proc/1/status | cut -f2; test ! -e /var/run/secrets; cat /etc/resolv.conf`)
	got += "\n" + r.Kubectl(t, "", "get", "pod", r.podOf(t, in), "--output", "jsonpath={.spec.containers[0].resources}")
	if want := "gVisor\n1000\nnameserver 127.0.0.1\n" + `{"limits":{"cpu":"2","memory":"512Mi"},"requests":{"cpu":"20m","memory":"512Mi"}}`; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func sayNoRoom(t *testing.T, r *rig) {
	r.options.StartTimeout = 10 * time.Second
	wantWords(t, whyUnlinked(t, r.boot(t, r.options, provider.Resources{MemoryBytes: 1 << 50})), "no node can take", "Insufficient memory", "lower `resources`")
}

func sayUnpullable(t *testing.T, r *rig) {
	r.options.Registry = forgetful{}
	wantWords(t, whyUnlinked(t, r.boot(t, r.options, provider.Resources{})), "can't pull the sandbox's image", "not found", "HANGAR_K8S_PULL_SECRETS")
}

func sayEvicted(t *testing.T, r *rig) {
	in := r.boot(t, r.options, provider.Resources{DiskBytes: 8 << 20})
	conn := in.Connect(t, nil)
	_, _ = conn.Run(t.Context(), link.Command{Script: "head -c 32M /dev/urandom >large; sleep 600", Timeout: hangartest.Patience}, nil, nil, nil) // it ends with the pod
	err := whyUnlinked(t, in)
	if wantWords(t, err, "evicted its pod", "ephemeral", "disk_gb"); !errors.Is(err, provider.ErrGone) {
		t.Errorf("%v, want ErrGone", err)
	}
}

func othersAreLeftAlone(t *testing.T, r *rig) {
	in := r.boot(t, r.options, provider.Resources{MemoryBytes: 1 << 50})
	pod := r.podOf(t, in)
	r.Kubectl(t, "", "label", "pod", pod, "--overwrite", "hangar.dev/installation=another")
	wantWords(t, in.Provider.Destroy(t.Context(), in.ID), pod, "left alone")
	r.Kubectl(t, "", "delete", "pod", pod)
}

func keepImages(t *testing.T, r *rig) {
	r.options.Repository += "-" + r.options.Installation
	repository, err := name.NewRepository(r.options.Repository)
	must(t, err)
	p := kubernetes.New(r.options)
	wantLeft := func(want int, since time.Time, keep ...v1.Hash) {
		t.Helper()
		_, err := p.Prune(t.Context(), keep, since)
		must(t, err)
		if tags, err := remote.List(repository); err != nil || len(tags) != want {
			t.Fatalf("the registry has %v, want %d: %v", tags, want, err)
		}
	}
	began := time.Now().Add(-time.Minute)
	in := hangartest.Start(t, p, r.debian, provider.Resources{MemoryBytes: 1 << 50})
	wantLeft(1, time.Now())
	must(t, p.Destroy(t.Context(), in.ID))
	digest, err := r.debian.Root.Image.Digest()
	must(t, err)
	wantLeft(1, time.Now(), digest)
	wantLeft(1, began)
	wantLeft(0, time.Now())
	must(t, p.Prepare(t.Context(), r.debian.Root))
	wantLeft(1, began)
}

func TestE2ENothingStartsWithoutItsIsolation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := provider.Spec{ID: hangartest.NewID(), Key: hangartest.NewKey(t).PublicKey(), Root: r.debian.Root}
	wantBlocked := func(options kubernetes.Options, words string) {
		t.Helper()
		p := kubernetes.New(options)
		if findings := p.Check(t.Context()); len(findings) != 1 || !findings[0].Blocker || !strings.Contains(findings[0].Message, words) {
			t.Errorf("want the blocker %q, got %+v", words, findings)
		}
		wantWords(t, p.Create(t.Context(), spec), words)
		must(t, p.Destroy(t.Context(), spec.ID))
	}
	options := r.options
	options.RuntimeClass = "absent"
	wantBlocked(options, `no RuntimeClass "absent"`)
	options = r.options
	options.Repository = ""
	wantBlocked(options, "HANGAR_REGISTRY is not set")

	r.Kubectl(t, "", "patch", "networkpolicy", "closed", "--type", "merge", "--patch", `{"spec": {"egress": [{}]}}`)
	wantBlocked(r.options, "closed lets sandboxes out")
	r.Kubectl(t, "", "delete", "networkpolicy", "closed")
	wantBlocked(r.options, "no NetworkPolicy keeps sandboxes")

	spec.Sudo = true
	wantWords(t, kubernetes.New(r.options).Create(t.Context(), spec), "can't have sudo")
	if left := r.Kubectl(t, "", "get", "pods", "--output", "name"); left != "" {
		t.Errorf("there are pods: %s", left)
	}
}

func TestE2ECheckNamesTheRightsThatALinkLacks(t *testing.T) {
	t.Parallel()
	r := claimsRig{newRig(t)}
	r.options.AgentSandbox = kubernetes.Off // another test may have installed it
	r.grant(t, "base")
	r.actAsServer(t)
	// A change of rights takes a moment to hold.
	wantBlocker := func(words string) {
		t.Helper()
		for deadline := time.Now().Add(hangartest.Patience); ; time.Sleep(100 * time.Millisecond) {
			findings := kubernetes.New(r.options).Check(t.Context())
			if len(findings) == 0 && words == "" || len(findings) > 0 && words != "" && findings[0].Blocker && strings.Contains(findings[0].Message, words) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("want the blocker %q, got %+v", words, findings)
			}
		}
	}
	wantBlocker("")
	r.options.Link = kubernetes.Exec
	wantBlocker("pods/exec")

	r.Kubectl(t, "", "patch", "clusterrole", r.Namespace, "--type", "json", "--patch",
		`[{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["get", "create"]}}]`)
	wantBlocker("")
	r.Kubectl(t, "", "patch", "clusterrole", r.Namespace, "--type", "json", "--patch",
		`[{"op": "test", "path": "/rules/1/resources/0", "value": "pods/log"}, {"op": "remove", "path": "/rules/1"}]`)
	wantBlocker("pods/log")
}
