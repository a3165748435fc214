package kubernetes

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

// admissionTerm is how long Create relies on what it has found out about the cluster.
const admissionTerm = time.Minute

var _ provider.Examiner = (*Provider)(nil)

// Check has the cluster judge both kinds of pod in a dry run, which covers namespaces, rights, quotas and Pod Security.
func (p *Provider) Check(ctx context.Context) []provider.Finding {
	if _, err := p.images.repository(); err != nil {
		return blocker(err) // so a KUBECONFIG that is set for other work is left alone
	}
	findings := slices.Compact(slices.Concat(p.try(ctx, provider.Spec{}), p.try(ctx, provider.Spec{AsRoot: true})))
	if c, err := p.reach(); err == nil && len(findings) == 0 {
		return c.claims.check(ctx)
	}
	return findings
}

// Examine implements [provider.Examiner].
func (p *Provider) Examine(ctx context.Context, needs provider.Needs) []provider.Finding {
	findings := p.try(ctx, provider.Spec{RuntimeClass: needs.RuntimeClass, Sudo: needs.Sudo, Heavy: needs.Heavy, Resources: needs.Resources})
	if needs.Resources.Processes > 0 {
		findings = append(findings, provider.Finding{
			Message: "process limits cannot be set for one pod: only its memory bounds a sandbox's processes",
			Remedy:  "Set podPidsLimit on the kubelets, which holds for all their pods.",
		})
	}
	if needs.Resources.DiskBytes > 0 {
		findings = append(findings, provider.Finding{
			Message: "disk limits cannot be set so that a write fails: the node evicts a sandbox that stays over resources.disk_gb",
			Remedy:  "Leave room to spare in resources.disk_gb.",
		})
	}
	return findings
}

func blocker(err error) []provider.Finding { return provider.Blocker(err, "See docs/kubernetes.md.") }

// try finds what would keep the cluster from taking a spec's pod.
func (p *Provider) try(ctx context.Context, spec provider.Spec) []provider.Finding {
	c, err := p.reach()
	if err = cmp.Or(err, refuse(spec), p.options.Heavy.refuse(spec)); err != nil {
		return blocker(err)
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	spec.Key, _ = ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // any of this size is one
	pod := p.pod(spec)
	pod.GenerateName, pod.Spec.Containers[0].Image = c.name("check-"), cmp.Or(p.options.Repository, "none")
	if err := c.prove(ctx, pod); err != nil {
		return blocker(err)
	}
	pods := c.podsIn(pod.Namespace)
	if err = pods.rehearse(ctx, pod); err == nil {
		err = pods.rehearseLink(ctx)
	}
	return blocker(explainRefusal(err))
}

// rehearseLink asks what a link does of a pod that does not exist. The cluster judges rights before it looks for the pod.
func (p *plainPods) rehearseLink(ctx context.Context) error {
	ask := func(verb, subresource string) error {
		if err := p.request(verb).Name(p.cluster.name("check")).SubResource(subresource).Do(ctx).Error(); apierrors.IsForbidden(err) {
			return err
		}
		return nil
	}
	if err := ask("GET", "log"); err != nil || p.cluster.direct {
		return err
	}
	return ask("POST", "exec")
}

// admission is all that the verdict of prove depends on, besides the cluster.
type admission struct {
	namespace, class string
	privileged       bool
}

// admit is prove, unless that has passed lately.
func (c *cluster) admit(ctx context.Context, pod *corev1.Pod) error {
	key := admission{pod.Namespace, *pod.Spec.RuntimeClassName, isPrivileged(pod)}
	if at, ok := c.admitted.Load(key); ok && time.Since(at.(time.Time)) < admissionTerm {
		return nil
	}
	if err := c.prove(ctx, pod); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	c.admitted.Store(key, time.Now())
	c.answered.Store(true)
	return nil
}

// prove fails unless the cluster has what isolates the pod.
func (c *cluster) prove(ctx context.Context, pod *corev1.Pod) error {
	class := *pod.Spec.RuntimeClassName
	if found, exists, err := c.classes.get(ctx, class); err != nil {
		return explainRefusal(err)
	} else if err := checkKata(class, found, exists); err != nil && isPrivileged(pod) {
		return err
	} else if !exists {
		return fault.Blocked.Errorf("the cluster has no RuntimeClass %q", class).
			Hint("Install it, or name one from `kubectl get runtimeclasses` in HANGAR_K8S_RUNTIME_CLASS or the environment's runtime_class.")
	}
	var policies []*networkingv1.NetworkPolicy
	if err := c.policies.in(pod.Namespace).each(ctx, "", func(p *networkingv1.NetworkPolicy) { policies = append(policies, p) }); err != nil {
		return explainRefusal(err)
	}
	if err := checkClosed(pod, policies); err != nil {
		return fault.Blocked.Errorf("in the namespace %s, %w", pod.Namespace, err).Hint("Make the namespace and its policy as docs/kubernetes.md shows, and have no other policy open it.")
	}
	return nil
}

// checkClosed fails unless a pod can reach nothing, and be reached only by peers that are named.
// Policies add up, so one that allows is not outweighed by one that denies.
func checkClosed(pod *corev1.Pod, policies []*networkingv1.NetworkPolicy) error {
	its := labels.Merge(labels.Set{sandboxLabel: "any"}, pod.Labels) // its keeper adds that one
	isNeighbour := func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.IPBlock == nil && selects(peer.PodSelector, its) && selects(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: pod.Namespace})
	}
	var closed []networkingv1.PolicyType
	for _, policy := range policies {
		if !selects(&policy.Spec.PodSelector, its) {
			continue
		}
		closed = append(closed, policy.Spec.PolicyTypes...)
		if len(policy.Spec.Egress) > 0 {
			return fmt.Errorf("the NetworkPolicy %s lets sandboxes out, round hangar's egress policy", policy.Name)
		}
		for _, rule := range policy.Spec.Ingress {
			if len(rule.From) == 0 || slices.ContainsFunc(rule.From, isEveryPod) {
				return fmt.Errorf("the NetworkPolicy %s lets every pod into sandboxes", policy.Name)
			}
			if slices.ContainsFunc(rule.From, isNeighbour) {
				return fmt.Errorf("the NetworkPolicy %s lets sandboxes reach each other", policy.Name)
			}
		}
	}
	if !slices.Contains(closed, networkingv1.PolicyTypeEgress) || !slices.Contains(closed, networkingv1.PolicyTypeIngress) {
		return errors.New("no NetworkPolicy keeps sandboxes from other pods and from the cloud's metadata server")
	}
	return nil
}

// selects takes no selector for one that matches all, as a policy's peer does.
func selects(selector *metav1.LabelSelector, its labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector) // the API server stores no bad one
	return selector == nil || err == nil && parsed.Matches(its)
}

func isEveryPod(peer networkingv1.NetworkPolicyPeer) bool {
	if peer.IPBlock != nil {
		return strings.HasSuffix(peer.IPBlock.CIDR, "/0") && len(peer.IPBlock.Except) == 0
	}
	return peer.NamespaceSelector != nil && peer.NamespaceSelector.Size()+peer.PodSelector.Size() == 0
}
