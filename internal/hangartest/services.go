package hangartest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/link"
)

// Serve is Connect for a sandbox with services, whose units it starts and waits for.
func (in *Instance) Serve(t testing.TB, mux link.Mux, units ...link.Unit) *link.Conn {
	t.Helper()
	in.Config.Units = units
	conn := in.Connect(t, mux)
	var names []string
	for _, unit := range units {
		names = append(names, unit.Name)
	}
	_, err := link.Launch.Do(t.Context(), conn, link.Launching{Names: names})
	check(t, err)
	Run(t, conn, "hangar-agent svc wait")
	return conn
}

// Get returns a script that prints what HOST:PORT/PATH answers, and has the status 1
// unless that is a 200. It needs only bash, which knows nothing of proxies.
func Get(address string) string { return request("GET", address, "") }

// Put is [Get] for a request with a body.
func Put(address, body string) string { return request("PUT", address, body) }

func request(method, address, body string) string {
	server, path, _ := strings.Cut(address, "/")
	return fmt.Sprintf(`bash -c 'exec 3<>/dev/tcp/%s && printf "%%b" "%s /%s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" >&3 &&
		read -r _ status _ <&3 && while read -r line && ((${#line} > 1)); do :; done <&3 && cat <&3 && [ $status = 200 ]'`,
		strings.Replace(server, ":", "/", 1), method, path, len(body), body)
}
