//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/standin"
)

// onKubernetes returns a user whose sandboxes run in a part of the cluster that is theirs.
func onKubernetes(t *testing.T, settings ...string) (*user, hangartest.Cluster) {
	t.Helper()
	t.Parallel()
	cluster := hangartest.NewCluster(t)
	return anotherUser(t, append(cluster.Settings(), settings...)...), cluster
}

func TestE2ETheShopOnKubernetes(t *testing.T) {
	u, cluster := onKubernetes(t, hangartest.StandInMirror(t, standin.Postgres17, standin.Redis), "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	registry, host := machineRegistry(u, "npm config get registry")
	u.define("web", fmt.Sprintf("image: oci:%s\nwarm_pool: 1\nresources: {memory_gb: 2}\negress: {allow: [%q]}\nenv: {NPM_CONFIG_REGISTRY: %q}",
		hangartest.StandInFile(t, standin.Web), host, registry))
	u = u.in(filepath.Join(u.home, "shop"))
	u.must(os.CopyFS(u.dir, os.DirFS("../examples/shop")))
	u.sh(`sed -i 's|image: postgres:17|&\n    volumes: [/var/lib/postgresql/data]|; s|image: redis:8|&\n    volumes: [/data]|' .hangar/*`)
	u.sh("git init -q; git add -A; git commit -qm first")

	serves := func(sandbox string) {
		t.Helper()
		contains(t, u.previewed(sandbox), "/@vite/client")
		contains(t, u.inside(sandbox, "curl -fsS localhost:5173/api/products/100000"), `"id":100000`)
	}
	equal(t, u.up("--env", "web", "--name", "first").Provider, "kubernetes")
	serves("first")
	equal(t, u.inside("first", "redis-cli -h cache set who first"), "OK")
	equal(t, u.inside("first", "redis-cli -h cache save"), "OK")
	contains(t, cluster.Kubectl(t, "", "get", "pods", "--output", "jsonpath={..initContainers[*].volumeMounts[*].mountPath}"), "/dev/shm /data /dev/shm")
	contains(t, u.inside("first", "export PGUSER=postgres PGPASSWORD=dev; "+sharedJoin), "Parallel Hash Join")

	equal(t, u.warm(), ", 1 pooled")
	claimed := u.up("--env", "web", "--name", "claimed")
	equal(t, shortcut(claimed), "pool ready")
	serves("claimed")
	equal(t, u.inside("claimed", "redis-cli -h cache get who"), "")

	u.kill()
	equal(t, u.inside("first", "redis-cli -h cache get who"), "first")
	u.run("down", "--all", "--force")
	equal(t, cluster.Kubectl(t, "", "get", "pods", "--output", "name"), "")
}

func TestE2EAnAgentOnKubernetesOverExec(t *testing.T) {
	u, cluster := onKubernetes(t, "HANGAR_K8S_LINK=exec")
	debian := "oci:" + hangartest.Debian(t)
	u = u.puppetOn(debian, noGateway+"resources: {memory_gb: 1}\ntools: {script: id -u > /opt/made-by}")
	equal(t, u.turn("app", `say $(cat /opt/made-by) && say $(id -u)`).texts, "0|1000|")
	equal(t, report[client.Diagnosis](u, "doctor", "../puppet.yaml").Provider, "kubernetes")

	u.inside("app", "echo edited > README")
	u.run("sb", "pull", "app")
	pod := cluster.Kubectl(t, "", "get", "pods", "--output", "jsonpath={.items[0].metadata.name}")
	cluster.Kubectl(t, fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod),
		"create", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", cluster.Namespace, pod), "--filename", "-")
	u.eventually("the sandbox has stopped", func() bool { return u.get("app").State == client.Stopped })
	contains(t, u.run("sb", "get", "app"), "evicted its pod")
	equal(t, u.inside("app", "cat README"), "edited")

	u.fails(3, args("sb", "create", u.write("open.yaml", "name: open\nprivate_network: false\nimage: "+debian)), "no network of its own")
	contains(t, u.fails(3, args("doctor", u.write("root.yaml", "name: root\nsudo: true\nimage: "+debian))).stdout, "can't have sudo")
}

func TestE2EASandboxWaitsForANodeAsLongAsIsSetAndSaysWhy(t *testing.T) {
	u, _ := onKubernetes(t, "HANGAR_K8S_START_TIMEOUT_MINUTES=0.2")
	u.define("huge", "resources: {memory_gb: 500}\nimage: oci:"+hangartest.Debian(t))
	u.run("sb", "create", "huge", "--name", "huge")
	u.eventually("it says what it waits for", func() bool { return strings.Contains(u.run("sb", "get", "huge"), "waiting, since no node can take") })
	u.eventually("it has failed", func() bool { return u.get("huge").State == client.Failed })
	contains(t, u.run("sb", "get", "huge"), "no node can take", "Insufficient memory", "lower `resources`")
}
