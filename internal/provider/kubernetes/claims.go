package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/provider"
)

// controllerPatience is how long the controller may take to make a pod. It leaves a create the time to ask why there is none.
const controllerPatience = answerPatience * 2 / 3

var (
	errReplaced = fmt.Errorf("%w: its pod has been deleted or evicted, and a new one would not have its files", provider.ErrGone)

	errNoController = fault.Blocked.Errorf("the cluster has Agent Sandbox's API, but no controller answers its claims").
			Hint("Start agent-sandbox-controller with --extensions, or set HANGAR_K8S_AGENT_SANDBOX=off to have plain pods.")
)

// claims is the keeper that has Agent Sandbox's controller make pods: one SandboxClaim for each, of the same name.
//
// The controller replaces a pod that has gone, and an empty pod must not pass for the sandbox. So a template's
// pods have a scheduling gate and no instance's label. create turns the first into what a plain pod would have
// been, and any later one never runs.
type claims struct {
	cluster *cluster
	*mirror[*custom]
	templates, pools kind[*custom]
	pods             *plainPods
	choice           string // Settings.AgentSandbox

	heard atomic.Int64 // when the controller last answered, in Unix seconds
}

func newClaims(c *cluster, settings Settings) (*claims, error) {
	all, noClaims := customKind(c, "SandboxClaim", "sandboxclaims", settings.Namespace)
	templates, noTemplates := customKind(c, "SandboxTemplate", "sandboxtemplates", settings.Namespace)
	pools, noPools := customKind(c, "SandboxWarmPool", "sandboxwarmpools", settings.Namespace)
	if err := errors.Join(noClaims, noTemplates, noPools); err != nil {
		return nil, err
	}
	return &claims{
		cluster: c, mirror: newMirror(all, c.selector(), func(claim *custom) { claim.Spec = nil }),
		templates: templates, pools: pools, pods: c.podsIn(settings.Namespace), choice: cmp.Or(settings.AgentSandbox, Off),
	}, nil
}

// takes says whether a new pod in a namespace is to come from a claim. It asks each time, since the API may come and go.
func (c *claims) takes(ctx context.Context, namespace string) (bool, error) {
	if c.choice == Off || namespace != c.namespace {
		return false, nil
	}
	_, err := c.any(ctx, "")
	switch {
	case unusable(err) && c.choice == Auto:
		return false, nil
	case apierrors.IsNotFound(err):
		return false, fault.Blocked.Errorf("HANGAR_K8S_AGENT_SANDBOX is on, and the cluster does not have %s", agentSandboxAPI).
			Hint("Install Agent Sandbox 1.0 or later with its extensions, or take the setting away to have plain pods.")
	}
	return err == nil, explainRights(err)
}

// unusable tells the error of a cluster that lacks the API, or keeps it from hangar.
func unusable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

func explainRights(err error) error {
	if apierrors.IsForbidden(err) {
		// Not wrapped, or explainRefusal would put its own hint in place of this one.
		return fault.Blocked.Errorf("the cluster refuses: %s", err.Error()).Hint("docs/agent-sandbox.md lists the rights that claims need.")
	}
	return explainRefusal(err)
}

func (c *claims) create(ctx context.Context, id string, pod *corev1.Pod) error {
	name, shape := c.cluster.name(id), c.cluster.shapeOf(pod)
	// The controller would meet a quota or a policy only later, and keep trying.
	trial := pod.DeepCopy()
	trial.Name = name
	if err := c.pods.rehearse(ctx, trial); err != nil {
		return err
	}
	labels := map[string]string{installationLabel: c.cluster.installation, sandboxLabel: id, shapeLabel: shape.name}
	if err := c.kind.create(ctx, newCustom(name, labels, fields{"warmPoolRef": fields{"name": shape.name}})); err != nil {
		return explainRights(err)
	}
	if err := c.hold(ctx, c.templates, shape.template, name); err != nil {
		return explainRights(err)
	}
	if err := c.hold(ctx, c.pools, shape.pool, name); err != nil {
		return explainRights(err)
	}
	made, err := c.awaitPod(ctx, name)
	if err != nil {
		return err
	}
	// The controller adds labels, by which more policies may select the pod.
	trial.Labels = made.Labels
	if err := c.cluster.prove(ctx, trial); err != nil {
		return err
	}
	release := fmt.Appendf(nil, `{"metadata": {"uid": %q, "labels": {%q: %q}}, "spec": {"schedulingGates": [{"name": %q, "$patch": "delete"}]}}`,
		made.UID, sandboxLabel, id, gate)
	return explainRights(c.pods.patch(ctx, name, types.StrategicMergePatchType, release))
}

// awaitPod waits for the controller to make the pod of a claim.
func (c *claims) awaitPod(ctx context.Context, name string) (made *corev1.Pod, _ error) {
	waiting, cancel := context.WithTimeout(ctx, controllerPatience)
	defer cancel()
	err := c.pods.await(waiting, name, func(pod *corev1.Pod, exists bool) (bool, error) {
		made = pod
		return exists && pod.Labels[installationLabel] == c.cluster.installation, nil
	})
	if err == nil {
		c.heard.Store(time.Now().Unix())
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return made, err
	}
	claim, exists, err := c.get(ctx, name)
	if !exists {
		return nil, cmp.Or[error](err, fault.Failed.Errorf("the SandboxClaim %s was deleted before it had a pod", name))
	}
	ready := meta.FindStatusCondition(claim.Status.Conditions, "Ready")
	if ready == nil {
		return nil, errNoController
	}
	return nil, fault.Blocked.Errorf("Agent Sandbox's controller has made no pod for the sandbox: %s", plain.Line(ready.Message)).
		Hint("See the controller's log, or set HANGAR_K8S_AGENT_SANDBOX=off to have plain pods.")
}

func (c *claims) find(ctx context.Context, id string) (namespace, name string, err error) {
	if namespace, name, err = c.pods.find(ctx, id); name != "" || err != nil {
		return namespace, name, err
	}
	claim, exists, err := c.get(ctx, c.cluster.name(id))
	if exists && c.cluster.owns(claim, id) {
		return "", "", errReplaced
	}
	return "", "", unlessUnusable(err)
}

// list leaves it to the pods to say which instances run.
func (c *claims) list(ctx context.Context) (all []provider.Instance, _ error) {
	err := c.each(ctx, c.cluster.selector(), func(claim *custom) {
		if id := claim.Labels[sandboxLabel]; claim.Name == c.cluster.name(id) {
			all = append(all, provider.Instance{ID: id})
		}
	})
	return all, unlessUnusable(err)
}

// remove needs no controller: the cluster's own garbage collector takes the pod.
func (c *claims) remove(ctx context.Context, id string) error {
	name := c.cluster.name(id)
	claim, exists, err := c.get(ctx, name)
	switch {
	case err != nil:
		return unlessUnusable(err)
	case !exists: // an earlier try may have ended just after the claim
		return unlessUnusable(c.clearAfter(ctx, name, c.cluster.selector()))
	case !c.cluster.owns(claim, id):
		return c.notOurs(claim)
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &claim.UID}, PropagationPolicy: new(metav1.DeletePropagationForeground)}
	if err := c.deleteWith(ctx, claim.Name, options); err != nil {
		return err
	}
	if err := c.await(ctx, claim.Name, func(_ *custom, exists bool) (bool, error) { return !exists, nil }); err != nil {
		return err
	}
	return c.clearAfter(ctx, name, c.ofShape(claim.Labels[shapeLabel]))
}

// clearAfter waits out the pod of a claim that has gone, and collects the shapes that a selector names. A plain pod has no owner.
// A collector that has only just met these kinds lets the claim go first. Were the pod then deleted from here, the controller would replace it.
func (c *claims) clearAfter(ctx context.Context, name, shapes string) error {
	err := c.pods.await(ctx, name, func(pod *corev1.Pod, exists bool) (bool, error) {
		return !exists || len(pod.OwnerReferences) == 0, nil
	})
	if err != nil {
		return err
	}
	return c.collect(ctx, shapes)
}

func unlessUnusable(err error) error {
	if unusable(err) {
		return nil
	}
	return err
}
