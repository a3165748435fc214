package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/fleet/service"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

func TestPortsAndProtocolComeFromTheImage(t *testing.T) {
	exposing := func(ports ...string) v1.Image {
		return hangartest.Image(t, v1.Config{Cmd: []string{"run"}, ExposedPorts: set(ports...)}, file("run", ""))
	}
	var many []string
	for port := range 100 {
		many = append(many, fmt.Sprint(port+1000))
	}
	store := storeOf(t, map[string]v1.Image{
		"postgres": exposing("5432/tcp"), "redis": exposing("6379/tcp"), "mysql": exposing("3306/tcp", "33060/tcp"),
		"acme/pg": exposing("5432/tcp", "22/tcp"), "rabbitmq": exposing("4369/tcp", "5672/tcp"), "dns": exposing("53/udp"), "many": exposing(many...),
		"web": hangartest.Image(t, v1.Config{Cmd: []string{"run"}, Env: []string{"PORT=80"}, ExposedPorts: set("80/tcp")}, file("run", "")),
	})
	words := strings.Fields
	for _, c := range []struct {
		declared spec.Service
		want     string // the ports, the protocol, the arguments and the variables that name a port
	}{
		{spec.Service{Image: "postgres"}, "[5432] postgres run"},
		{spec.Service{Image: "postgres", Port: 5433}, "[5433] postgres run PGPORT=5433"},
		{spec.Service{Image: "postgres", Env: spec.Variables{"PGPORT": "6000"}}, "[6000] postgres run PGPORT=6000"},
		{spec.Service{Image: "postgres", Args: words("postgres -c port=6000")}, "[6000] postgres postgres -c port=6000"},
		{spec.Service{Image: "postgres", Args: words("-p 6000")}, "[6000] postgres -p 6000"},
		{spec.Service{Image: "redis"}, "[6379] redis run"},
		{spec.Service{Image: "redis", Port: 6380}, "[6380] redis run --port 6380"},
		{spec.Service{Image: "redis", Port: 6380, Args: words("run --port 6380")}, "[6380] redis run --port 6380"},
		{spec.Service{Image: "mysql"}, "[3306 33060] mysql run"},
		{spec.Service{Image: "mysql", Port: 3307}, "[3307] mysql run MYSQL_TCP_PORT=3307"},
		{spec.Service{Image: "mysql", Port: 33060}, "[33060 3306] run"},
		{spec.Service{Image: "acme/pg"}, "[5432 22] postgres run"},
		{spec.Service{Image: "rabbitmq"}, "[5672 4369] run"},
		{spec.Service{Image: "web", Port: 81}, "[81] run PORT=81"},
		{spec.Service{Image: "dns"}, "[] run"},
		{spec.Service{Image: "dns", Port: 6379}, "[6379] redis run"},
		{spec.Service{Image: "many"}, fmt.Sprint(many[:16], " run")},
	} {
		unit := resolve(t, store, c.declared).Unit
		told := slices.DeleteFunc(unit.Env, func(variable string) bool { return !strings.Contains(variable, "PORT=") })
		got := fmt.Sprintln(unit.Program.Ports, unit.Program.Protocol, strings.Join(slices.Concat(unit.Program.Args, told), " "))
		equal(t, strings.Join(words(got), " "), c.want)
		equal(t, unit.Port, append(unit.Program.Ports, 0)[0])
	}
}

func TestEachPortOnLocalhostLeadsToOneUnit(t *testing.T) {
	on := func(name string, ports ...uint16) service.Resolved {
		return service.Resolved{Unit: link.Unit{Name: name, Kind: link.Service, Port: append(ports, 0)[0], Program: &link.Program{Ports: ports}}}
	}
	services := []service.Resolved{on("a", 5432, 3000, 6379, 9000), on("b", 5432), on("c", 6379, 9000, 9001), on("d", 3000), on("e"), on("f")}
	kept, failures := service.SharePorts(services, []link.Unit{{Name: "web", Kind: link.Terminal, Port: 3000}, {Name: "worker", Kind: link.Terminal}})
	equal(t, kept, []service.Resolved{on("a", 5432, 9000), on("c", 6379, 9001), on("e"), on("f")})
	equal(t, services[0], on("a", 5432, 3000, 6379, 9000))
	if len(failures) != 2 {
		t.Fatalf("got %+v", failures)
	}
	wantLeftOut(t, failures[0], "b", "the service a also has port 5432", "another `port`")
	wantLeftOut(t, failures[1], "d", "the terminal web also has port 3000")
}
