//go:build linux

package guest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/link/resume"
)

// signed is a server that refuses everything, in its own name.
func signed(name string) link.Mux {
	mux := link.Mux{}
	link.Egress.Handle(mux, func(context.Context, link.Destination) (link.None, error) {
		return link.None{}, errors.New(name)
	})
	return mux
}

func TestOutboundTrafficTakesTheHighestLeaseAndWaitsForOne(t *testing.T) {
	r := newRig(t)
	proxy, err := url.Parse(r.sh("echo $HTTP_PROXY"))
	r.must(err)
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}}
	who := func() string {
		response, err := client.Get("http://a.test/")
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.TrimSpace(string(body))
	}
	high, low := r.connect(9, signed("high")), r.connect(5, signed("low"))
	r.equal(who(), "high")
	r.must(high.Close())
	r.equal(who(), "low")

	r.must(errors.Join(r.conn.Close(), low.Close()))
	answer := make(chan string)
	go func() { answer <- who() }()
	r.connect(10, signed("next"))
	r.equal(<-answer, "next")
}

func TestTheAgentDialsAgain(t *testing.T) {
	r := newRig(t)
	socket := r.options.SvcSocket + "/link"
	go r.agent.KeepLinked(t.Context(), socket)
	for range 3 {
		listener, err := net.Listen("unix", socket)
		r.must(err)
		raw, err := resume.Accept(t.Context(), listener)
		r.must(err)
		r.conn, err = link.Connect(t.Context(), raw, r.key, nil)
		r.must(err)
		r.equal(r.sh("echo linked"), "linked")
		r.must(r.conn.Close())
	}
}
