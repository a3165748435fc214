package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/bridge"
	"github.com/hangar/hangar/internal/retry"
)

const (
	// pullPatience lets a node try a failed pull once more. After that it waits ever longer.
	pullPatience = 15 * time.Second
	dialPatience = 10 * time.Second
	// exitLag is how long the cluster may take to report that a pod has ended.
	exitLag = 10 * time.Second
	maxLog  = 16 << 10 // bytes before the agent's key
)

// Connect waits for the pod to run. The stream that it returns is good only for that pod's agent:
// an address may have passed to another pod, and an exec has the workload's user.
func (p *Provider) Connect(ctx context.Context, id string) (net.Conn, error) {
	pods, pod, err := p.running(ctx, id)
	if err != nil {
		return nil, err
	}
	conn, failure := pods.link(ctx, pod)
	if failure == nil {
		return conn, nil
	}
	lag, cancel := context.WithTimeout(ctx, exitLag)
	defer cancel()
	if err := pods.awaitEnd(lag, pod.Name, distrust); errors.Is(err, provider.ErrGone) {
		return nil, err
	}
	return nil, fmt.Errorf("link to the sandbox's pod: %w", failure)
}

var _ provider.SlowStarter = (*Provider)(nil)

// AwaitStart implements [provider.SlowStarter].
func (p *Provider) AwaitStart(ctx context.Context, id string) error {
	_, _, err := p.running(ctx, id)
	return err
}

// running returns an instance's pod once that runs.
func (p *Provider) running(ctx context.Context, id string) (*plainPods, *corev1.Pod, error) {
	if !provider.ValidID(id) {
		return nil, nil, provider.ErrGone
	}
	c, err := p.reach()
	if err != nil {
		return nil, nil, err
	}
	pods, name, err := c.find(ctx, id)
	if err != nil {
		return nil, nil, explainRefusal(err)
	}
	pod, err := pods.awaitRunning(ctx, name, cmp.Or(p.options.StartTimeout, Defaults.StartTimeout))
	if errors.Is(err, errUnpullable) {
		p.images.doubt()
	}
	return pods, pod, explainRefusal(err)
}

// find asks each keeper for an instance's pod.
func (c *cluster) find(ctx context.Context, id string) (_ *plainPods, name string, _ error) {
	for _, keeper := range c.keepers() {
		if namespace, name, err := keeper.find(ctx, id); err != nil {
			return nil, "", err
		} else if name != "" {
			return c.podsIn(namespace), name, nil
		}
	}
	return nil, "", errRemoved
}

// follow is awaitTrusting for a pod that must not end.
func (p *plainPods) follow(ctx context.Context, name string, silence time.Duration, done func(*corev1.Pod) (bool, error)) error {
	return p.awaitTrusting(ctx, name, silence, func(pod *corev1.Pod, exists bool) (bool, error) {
		if !exists {
			return false, errRemoved
		}
		if pod.Labels[sandboxLabel] == "" {
			return false, errReplaced
		}
		if err := whyGone(pod); err != nil {
			return false, err
		}
		return done(pod)
	})
}

// awaitEnd returns why a pod has ended, or why it can't tell.
func (p *plainPods) awaitEnd(ctx context.Context, name string, silence time.Duration) error {
	return p.follow(ctx, name, silence, func(*corev1.Pod) (bool, error) { return false, nil })
}

// tether closes a stream when its pod ends. gVisor's network stack dies with the pod, and resets no connection.
func (p *plainPods) tether(conn net.Conn, name string) net.Conn {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer conn.Close()
		// Thousands wait here, so they rely on the watch.
		for !errors.Is(p.awaitEnd(ctx, name, time.Hour), provider.ErrGone) {
			if retry.Sleep(ctx, distrust) != nil {
				return
			}
		}
	}()
	return bridge.Stopping(conn, stop)
}

func (p *plainPods) awaitRunning(ctx context.Context, name string, patience time.Duration) (last *corev1.Pod, _ error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var pullFailed time.Time
	err := p.follow(waiting, name, distrust, func(pod *corev1.Pod) (bool, error) {
		if last = pod; agentState(pod).Running != nil && pod.Status.PodIP != "" {
			return true, nil
		}
		why, detail := whyWaiting(pod), "starting its pod"
		unpullable := errors.Is(why, errUnpullable)
		if unpullable {
			if pullFailed = cmp.Or(pullFailed, time.Now()); time.Since(pullFailed) > pullPatience {
				return false, why
			}
		}
		if unpullable || condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable {
			detail = "waiting, since " + why.Error()
		}
		progress.Report(ctx, progress.Update{Detail: detail})
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) && last != nil {
		return nil, whyWaiting(last)
	}
	return last, err
}

func (p *plainPods) link(ctx context.Context, pod *corev1.Pod) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	key, err := p.agentKey(ctx, pod)
	if err != nil {
		return nil, fmt.Errorf("read its agent's key: %w", explainRefusal(err))
	}
	open := p.exec
	if p.cluster.direct {
		open = dial
	}
	conn, err := open(ctx, pod)
	if err == nil {
		conn, err = bridge.Await(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	return link.Pinned{Conn: p.tether(conn, pod.Name), Agent: key}, nil
}

// agentKey reads the public key that the agent makes, and logs once it listens. Only the agent can write there.
func (p *plainPods) agentKey(ctx context.Context, pod *corev1.Pod) (ssh.PublicKey, error) {
	log, err := p.request("GET").Name(pod.Name).SubResource("log").Param("container", sandboxContainer).Param("follow", "true").Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	lines := bufio.NewScanner(io.LimitReader(log, maxLog))
	for lines.Scan() {
		if key, _, _, _, err := ssh.ParseAuthorizedKey(lines.Bytes()); err == nil {
			return key, nil
		}
	}
	return nil, errors.Join(errors.New("it is not in the pod's log"), lines.Err())
}

// dialer's connections end within a minute of a node's going silent.
var dialer = net.Dialer{Timeout: dialPatience, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 20 * time.Second, Interval: 10 * time.Second, Count: 4}}

func dial(ctx context.Context, pod *corev1.Pod) (net.Conn, error) {
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(linkPort)))
	if err != nil {
		return nil, fault.Failed.Errorf("%w", err).
			Hint("A NetworkPolicy in %s must admit the server to port %d. If it can't reach pods at all, set HANGAR_K8S_LINK=exec.", pod.Namespace, linkPort)
	}
	return conn, nil
}

// exec starts a bridge in the pod. If that fails, the stream says why.
func (p *plainPods) exec(_ context.Context, pod *corev1.Pod) (net.Conn, error) {
	request := p.request("POST").Name(pod.Name).SubResource("exec").Param("container", sandboxContainer).Param("stdin", "true").Param("stdout", "true").Param("stderr", "true")
	for _, arg := range []string{link.AgentPath, "bridge", fmt.Sprint("127.0.0.1:", linkPort)} {
		request.Param("command", arg)
	}
	modern, err := remotecommand.NewWebSocketExecutor(p.cluster.config, "GET", request.URL().String())
	if err != nil {
		return nil, err
	}
	older, err := remotecommand.NewSPDYExecutor(p.cluster.config, "POST", request.URL())
	if err != nil {
		return nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(modern, older, httpstream.IsUpgradeFailure)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	ctx, stop := context.WithCancel(quiet())
	go func() {
		defer far.Close()
		// A bridge writes to standard error only as it ends.
		if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: far, Stdout: far, Stderr: far}); err != nil {
			_, _ = fmt.Fprint(far, err) // unless the reader has gone
		}
	}()
	return bridge.Stopping(near, stop), nil
}
