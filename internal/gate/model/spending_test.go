package model_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hangar/hangar/client"
)

func TestUsageEqualsTheProviders(t *testing.T) {
	for _, route := range everyAPI {
		t.Run(route, func(t *testing.T) {
			r := newRig(t, route, func(r *rig) { r.prices, r.agent.ModelGateway = dear, "on" })
			r.run.Store(&run{id: "run"})
			for _, stream := range []bool{true, false} {
				r.wants(r.post(route, ask(route, stream, user("RUN<<ls>>"))), 200)
				r.wants(r.post(route, ask(route, stream, user("FAIL<<529>>"))), 529, "overloaded_error")
			}
			spent := must(r.gateway.Spent(t.Context(), "run"))
			equal(t, tokens(spent), r.model.Usage())
			equal(t, cents(spent.CostUSD), 200)
			equal(t, len(must(r.gateway.Tapes.List(t.Context(), r.owner, ""))), 0)
		})
	}
}

func TestCapsHoldAcrossRunsAndRestarts(t *testing.T) {
	r := newRig(t, messages, func(r *rig) { r.prices, r.sandboxCap = dear, 3.5 })
	hello := ask(messages, true, user("hello"))
	r.run.Store(&run{"first", 1.5})
	r.wants(r.post(messages, hello), 200)
	r.wants(r.post(messages, hello), 200)
	r.wants(r.post(messages, hello), 402, "this run is out of budget", "$1.5")
	r.start()
	r.wants(r.post(messages, hello), 402, "this run is out of budget")
	r.wants(r.post(messages+"/count_tokens", hello), 200)

	r.run.Store(&run{"second", 0})
	r.wants(r.post(messages, hello), 200)
	r.run.Store(&run{})
	r.wants(r.post(messages, hello), 200)
	r.wants(r.post(messages, hello), 402, "this sandbox is out of budget", "HANGAR_MODEL_MAX_COST_USD")
	equal(t, cents(must(r.gateway.Spent(t.Context(), "first")).CostUSD), 200)
	equal(t, must(r.gateway.Spent(t.Context(), "")), client.Usage{})
}

func TestParallelCallsDoNotRunPastACap(t *testing.T) {
	r := newRig(t, responses, func(r *rig) { r.prices = dear })
	r.run.Store(&run{"run", 2.5})
	var calls sync.WaitGroup
	statuses := make(chan int, 20)
	for range cap(statuses) {
		calls.Go(func() { statuses <- r.post(responses, ask(responses, true, user("WAIT<<all>>"))).status })
	}
	eventually(t, "those that have room are under way", func() bool { return len(r.model.Requests()) >= 3 })
	r.model.Release("all")
	calls.Wait()
	counts := map[int]int{}
	for range cap(statuses) {
		counts[<-statuses]++
	}
	equal(t, fmt.Sprint(counts), "map[200:3 400:17]")
}

func TestCallsThatTellNoUsageCountTowardsACap(t *testing.T) {
	long := user(strings.Repeat("word ", 8000) + "WAIT<<for ever>>") // a dollar's worth
	priced := func(r *rig) { r.prices, r.sandboxCap = `{"m": {"input": 100, "output": 0}}`, 1.5 }
	t.Run("hung up", func(t *testing.T) {
		r := newRig(t, responses, priced)
		for range 2 {
			_, hangUp := r.stream(responses, ask(responses, true, long))
			hangUp()
		}
		r.wants(r.post(responses, "{}"), 400, "out of budget")
	})
	t.Run("under way when the server died", func(t *testing.T) {
		r := newRig(t, responses, priced)
		r.stream(responses, ask(responses, true, long))
		r.stream(responses, ask(responses, true, long))
		r.start()
		r.wants(r.post(responses, "{}"), 400, "out of budget")
	})
	t.Run("asked for none", func(t *testing.T) {
		r := newRig(t, completions, priced)
		r.model.Release("for ever")
		for _, status := range []int{200, 200, 400} {
			r.wants(r.post(completions, `{"model":"m","stream":true,"messages":[`+long+`]}`), status)
		}
	})
}
