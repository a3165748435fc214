package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin/scripted"
)

// probe returns the status and text of an answer, or the error. host and token may be "".
func (u *user) probe(url, host, token string) string {
	u.t.Helper()
	request, err := http.NewRequestWithContext(u.t.Context(), http.MethodGet, url, nil)
	u.must(err)
	// A compressor takes a megabyte, and the server would keep one or several in the heap that is being measured.
	request.Header.Set("Accept-Encoding", "identity")
	request.Host, request.Close = host, true
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	u.must(err)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(text)))
}

// scrape returns a server's samples, by names such as `hangar_sandboxes{state="running"}`.
func (u *user) scrape(url, token string) map[string]float64 {
	u.t.Helper()
	text, ok := strings.CutPrefix(u.probe(url+"/metrics", "", token), "200 ")
	if !ok {
		u.t.Fatal(text)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text + "\n"))
	u.must(err)
	all := map[string]float64{}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		u.must(err)
		for _, sample := range samples {
			all[sample.Metric.String()] = float64(sample.Value)
		}
	}
	return all
}

func TestMetricsCountWhatHappened(t *testing.T) {
	u, _ := withModel(t, "HANGAR_SNAPSHOTS_MAX_GB=0")
	url, token := report[client.Status](u, "status").URL, u.run("token", "create", "prometheus", "--scope", "metrics")

	app := u.repo("private-app", "install: 'true'\nterminals: [{name: private-terminal, command: sleep 9999}]\n")
	pooled := u.pooled("host", 1)
	app.up("--env", pooled, "--name", "first")
	u.eventually("the pool is full", func() bool {
		pools := report[client.Status](u, "status").Warmth
		return len(pools) == 1 && pools[0].Pooled == 1
	})
	equal(t, app.up("--env", pooled, "--name", "second").StartedFrom, "pool")

	u.storeCred("key", scripted.AnthropicKey, "--kind", "api_key")
	u.run("env", "push", u.write("agent.yaml", "name: agent\nextends: host\ndefault_harness: claude-code\nmodel: frontier\nmodel_gateway: record\negress: {mode: none}\n"))
	u.run("sb", "create", "agent", "--wait")
	u.inside("agent", askModel("$ANTHROPIC_AUTH_TOKEN", "hello")+"; ! curl -sf http://private-host.test")

	contains(t, u.probe(url+"/metrics", "", "wrong"), "401 ")
	contains(t, u.probe(url+"/metrics", "", u.run("token", "create", "mine")), "403 ", "--scope metrics")
	u.member("ann").fails(3, args("sb", "create", "host"), "only an admin")
	u.run("person", "set", "admin", "--max-sandboxes", "3")
	u.fails(3, args("sb", "create", "host"), "their cap is 3")

	samples := u.scrape(url, token)
	for name, want := range map[string]float64{
		`hangar_start_seconds_count{from="build", outcome="ready", provider="local"}`: 1,
		`hangar_start_seconds_count{from="pool", outcome="ready", provider="local"}`:  1,
		`hangar_start_seconds_count{from="image", outcome="ready", provider="local"}`: 1,
		`hangar_start_stage_seconds_count{from="build", stage="terminal"}`:            1,
		`hangar_start_stage_seconds_count{from="pool", stage="sandbox"}`:              1,
		`hangar_pool_claims_total{hit="true"}`:                                        1,
		`hangar_pool_claims_total{hit="false"}`:                                       1,
		`hangar_build_seconds_count{outcome="succeeded"}`:                             1,
		`hangar_model_calls_total{outcome="answered"}`:                                1,
		`hangar_refusals_total{kind="auth"}`:                                          2,
		`hangar_refusals_total{kind="policy"}`:                                        1,
		`hangar_refusals_total{kind="caps"}`:                                          1,
		`hangar_sandboxes{state="running"}`:                                           3,
		`hangar_sandboxes{state="paused"}`:                                            0,
		`hangar_jobs{state="queued"}`:                                                 0,
		`hangar_waiting`:                                                              0,
		`hangar_uncertain_effects`:                                                    0,
		`hangar_leader`:                                                               1,
	} {
		if got, there := samples[name]; got != want || !there {
			t.Errorf("%s is %v (there: %t), want %v", name, got, there, want)
		}
	}
	for _, name := range []string{`hangar_refusals_total{kind="egress"}`, "hangar_model_cost_usd_total", "go_goroutines", "process_resident_memory_bytes"} {
		if samples[name] <= 0 {
			t.Errorf("%s is %v", name, samples[name])
		}
	}
	for name := range samples {
		if strings.Contains(name, "private") {
			t.Errorf("%s has a user's text", name)
		}
	}
}

func TestAServerThatIsToldToEndTurnsUnreadyAndLetsRequestsFinish(t *testing.T) {
	u := newUser(t, "HANGAR_STOP_DELAY_SECONDS=3", "HANGAR_STOP_GRACE_SECONDS=3600")
	u.empty("app")
	server := report[client.Status](u, "status")
	equal(t, u.probe(server.URL+"/healthz", "balancer.test", ""), "200 live")
	equal(t, u.probe(server.URL+"/readyz", "balancer.test", ""), "200 ready")
	contains(t, u.probe(server.URL+"/readyz", "3000-"+u.get("app").ID+".localhost", ""), "401 ") // the preview's gate

	// A request that ends once it is let go, and a stream that never would.
	api := client.New(server.URL, u.sh("cat .hangar/bootstrap-token"))
	u.run("sb", "create", u.write("slow.yaml", "name: slow\nbase: host\nstart: sleep 9999\n"))
	var request, stream sync.WaitGroup
	request.Go(func() {
		result, err := api.Exec(context.Background(), "app", client.Exec{Command: "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.05; done; echo finished"})
		if err != nil || result.Stdout != "finished\n" {
			t.Errorf("the request gave %+v, %v", result, err)
		}
	})
	watching := make(chan struct{})
	begun := sync.OnceFunc(func() { close(watching) })
	stream.Go(func() {
		defer begun()
		if _, err := api.WatchSandbox(context.Background(), "slow", func(*client.Sandbox) { begun() }); err == nil {
			t.Error("the stream ended by itself")
		}
	})
	<-watching
	u.inside("app", "until [ -e /tmp/begun ]; do sleep 0.05; done")

	u.must(syscall.Kill(server.PID, syscall.SIGTERM))
	u.eventually("it is unready", func() bool { return u.probe(server.URL+"/readyz", "", "") == "503 stopping" })
	stream.Wait()
	u.eventually("its port is closed", func() bool { return strings.Contains(u.probe(server.URL+"/healthz", "", ""), "refused") })
	u.inside("app", "touch /tmp/go") // by the socket, which closes last
	request.Wait()
	u.eventually("the server is gone", func() bool { return !alive(server.PID) })

	// `hangar down` does not wait out the hour.
	api = client.New(report[client.Status](u, "status").URL, u.sh("cat .hangar/bootstrap-token"))
	request.Go(func() {
		_, _ = api.Exec(context.Background(), "app", client.Exec{Command: "touch /tmp/again; sleep 9999"})
	})
	u.inside("app", "until [ -e /tmp/again ]; do sleep 0.05; done")
	u.run("down")
	request.Wait()
}

func TestTheListComesInPages(t *testing.T) {
	u := newUser(t)
	for range 3 {
		u.run("sb", "create", "host")
	}
	names := func(u *user, flags ...string) (all string) {
		for _, s := range report[[]client.Sandbox](u, append(args("sb", "ls"), flags...)...) {
			all += s.Name + " "
		}
		return all
	}
	equal(t, names(u), "host host-2 host-3 ")
	equal(t, names(u, "-n", "2"), "host-2 host-3 ")
	second := u.get("host-2").ID
	u.run("sb", "rm", second)
	equal(t, names(u, "-n", "2", "--before", second), "host ")
	u.run("sb", "create", "host")
	equal(t, names(u, "-n", "3", "--all"), "host-2 host-3 host-2 ")
	u.fails(2, args("sb", "ls", "-n", "-1"), "limit")
	u.member("ann").fails(2, args("sb", "ls", "--before", second), "there is no sandbox")
}
