package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	perSecond = "requests/s"
	pageBytes = 1024
	// visitors is as many connections as a browser opens to one host.
	visitors = 6
)

// pageServer is a Node program, which prints its port.
var pageServer = fmt.Sprintf(`const page = Buffer.alloc(%d, "x")
const server = require("http").createServer((_, response) => response.end(page))
server.listen(process.argv[2], "127.0.0.1", () => console.log(server.address().port))`, pageBytes)

// previewRows compare a server in a sandbox, through its preview, with the same on the host.
func previewRows(r *rig) []row {
	var direct, preview visitor
	prepare := once(
		r.shell(r.path("app", ".hangar"), `echo "$1" >../server.js; echo "$2" >environment.yaml`,
			pageServer, "terminals: [{name: web, port: 3000, command: exec node server.js 3000}]"),
		r.commit(r.path("app")), r.hangar("up", r.path("app"), "--env", "host"), r.settle,
		r.signIn(&preview, "app"), r.serveOnHost(&direct, r.path("app", "server.js")))

	rate := func(title string, v *visitor) *measure {
		return &measure{title: title, unit: perSecond, prepare: prepare, sample: func() (float64, error) {
			const each = 1000
			took, err := v.load(r.ctx, visitors, each)
			return visitors * each / took.Seconds(), err
		}}
	}
	added := &measure{title: "Added to a request by a preview", unit: "ms", prepare: prepare, sample: func() (float64, error) {
		const requests = 200
		with, err := preview.load(r.ctx, 1, requests)
		if err != nil {
			return 0, err
		}
		without, err := direct.load(r.ctx, 1, requests)
		return (with - without).Seconds() * 1000 / requests, err
	}}
	return []row{
		{"rate", rate("Through a preview", &preview), peer(rate("Directly, on the host", &direct)), goal{}},
		{"added", added, r.dockerExec(), faster(10)},
	}
}

// visitor asks for one page, on connections that it keeps.
type visitor struct {
	transport   http.Transport
	url, cookie string
}

// at has the visitor connect to a port on loopback, as browsers do for any name under localhost.
func (v *visitor) at(host string) error {
	_, port, err := net.SplitHostPort(host)
	v.url, v.transport.MaxIdleConnsPerHost = "http://"+host, visitors
	v.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort("127.0.0.1", port))
	}
	return err
}

func (r *rig) signIn(v *visitor, sandbox string) step {
	return func() error {
		links, err := r.client.Previews(r.ctx, sandbox)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, links[0].URL, nil)
		if err != nil {
			return err
		}
		if err := v.at(request.Host); err != nil {
			return err
		}
		response, err := v.transport.RoundTrip(request)
		if err != nil {
			return err
		}
		v.cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
		return response.Body.Close()
	}
}

func (r *rig) serveOnHost(v *visitor, script string) step {
	return func() error {
		server := exec.CommandContext(r.ctx, "node", script, "0")
		server.Stderr = os.Stderr
		output, err := server.StdoutPipe()
		if err != nil {
			return err
		}
		if err := server.Start(); err != nil {
			return err
		}
		r.undo = append(r.undo, func() error {
			_, _ = server.Process.Kill(), server.Wait() // an interrupt may have ended it
			return nil
		})
		port, err := bufio.NewReader(output).ReadString('\n')
		if err != nil {
			return fmt.Errorf("node printed no port: %w", err)
		}
		return v.at("localhost:" + strings.TrimSpace(port))
	}
}

// load times so many requests on each of so many connections.
func (v *visitor) load(ctx context.Context, connections, each int) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for range connections {
		group.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = v.get(ctx)
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(began), err
}

func (v *visitor) get(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cookie", v.cookie)
	response, err := v.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	length, err := io.Copy(io.Discard, response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || length != pageBytes) {
		return fmt.Errorf("%s answered %s, with %d bytes", v.url, response.Status, length)
	}
	return err
}
