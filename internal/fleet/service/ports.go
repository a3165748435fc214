package service

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// maxPorts bounds a service's ports, since an image may expose thousands.
const maxPorts = 16

// server is a kind of program, and how it is told its port.
type server struct {
	protocol link.Protocol
	images   []string // the last part of the name
	port     uint16
	variable string
	flag     *regexp.Regexp // finds the port among the arguments
}

var (
	servers = []server{
		{link.Postgres, []string{"postgres", "postgresql", "postgis", "pgvector", "timescaledb"}, 5432, "PGPORT", portFlag(`-p ?|--port=|-c ?port=`)},
		{link.Redis, []string{"redis", "valkey"}, 6379, "", portFlag(`--port `)},
		{link.MySQL, []string{"mysql", "mariadb", "percona"}, 3306, "MYSQL_TCP_PORT", portFlag(`-P ?|--port[= ]`)},
	}
	// mainPorts are for images that expose several, of which some stay closed: those
	// above, and then RabbitMQ, MongoDB, Elasticsearch, ClickHouse, Cassandra and HTTP.
	mainPorts = []uint16{5432, 6379, 3306, 5672, 27017, 9200, 8123, 9042, 80, 8080}
	// rehearsed are the ports on which the official MongoDB and ClickHouse run a first server for their set-up.
	rehearsed = []uint16{27017, 8123}
)

func portFlag(flags string) *regexp.Regexp {
	return regexp.MustCompile(`.* (?:` + flags + `)(\d+)\b`)
}

// listen settles the unit's ports and protocol. Where the service's port is not
// the one that its program would take, and the program is a known one, it is told.
func (s Service) listen(unit *link.Unit, image string, config v1.Config) {
	exposed := exposedPorts(config)
	kind := recognise(image, mainPort(exposed), config)
	own := cmp.Or(kind.toldPort(*unit), kind.port)
	unit.Port = cmp.Or(s.Port, own)
	// Another of the image's ports is another door to it, and not a move.
	otherDoor := unit.Port != own && slices.Contains(exposed, unit.Port)
	if !otherDoor {
		unit.Program.Protocol = kind.protocol
		if unit.Port != own {
			kind.tell(unit)
		}
	}
	if unit.Program.Protocol == "" {
		unit.Program.Protocol = serverAt(unit.Port).protocol
	}
	if unit.Port != 0 {
		unit.Program.Ports, unit.Program.Rehearses = []uint16{unit.Port}, slices.Contains(rehearsed, unit.Port)
	}
	if slices.Contains(exposed, unit.Port) {
		others := slices.DeleteFunc(exposed, func(port uint16) bool { return port == unit.Port })
		unit.Program.Ports = append(unit.Program.Ports, others[:min(len(others), maxPorts-1)]...)
	}
}

// recognise goes by the image's name, and then by its port.
func recognise(image string, port uint16, config v1.Config) server {
	for _, known := range servers {
		if slices.Contains(known.images, image) {
			return known
		}
	}
	if known := serverAt(port); known.protocol != "" {
		return known
	}
	if slices.Contains(config.Env, fmt.Sprint("PORT=", port)) {
		return server{port: port, variable: "PORT"}
	}
	return server{port: port}
}

func serverAt(port uint16) server {
	if i := slices.IndexFunc(servers, func(known server) bool { return known.port == port }); i >= 0 {
		return servers[i]
	}
	return server{}
}

// toldPort is the port that the unit's arguments or variables name, or 0.
func (k server) toldPort(unit link.Unit) uint16 {
	if k.flag != nil {
		if match := k.flag.FindStringSubmatch(" " + strings.Join(unit.Program.Args, " ")); match != nil {
			return parsePort(match[1])
		}
	}
	return parsePort(getenv(unit.Env, k.variable))
}

// tell has the program listen on the unit's port.
func (k server) tell(unit *link.Unit) {
	port := strconv.Itoa(int(unit.Port))
	switch {
	case k.variable != "":
		unit.Env = overlay(unit.Env, spec.Variables{k.variable: port})
	case k.protocol == link.Redis:
		unit.Program.Args = append(unit.Program.Args, "--port", port)
	}
}

func parsePort(text string) uint16 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// exposedPorts returns the image's TCP ports in order.
func exposedPorts(config v1.Config) (ports []uint16) {
	for text := range config.ExposedPorts {
		if port := parsePort(strings.TrimSuffix(text, "/tcp")); port != 0 {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func mainPort(exposed []uint16) uint16 {
	for _, port := range mainPorts {
		if slices.Contains(exposed, port) {
			return port
		}
	}
	return cmp.Or(exposed...)
}

// SharePorts gives each port on localhost to one unit. A service whose own port a
// terminal or an earlier service has is left out, and any of its other ports that
// is taken no longer leads to it.
func SharePorts(services []Resolved, terminals []link.Unit) (kept []Resolved, failures []client.SetupFailure) {
	holders := map[uint16]link.Unit{}
	for _, terminal := range terminals {
		holders[terminal.Port] = terminal
	}
	for _, s := range services {
		if holder, taken := holders[s.Unit.Port]; taken && s.Unit.Port != 0 {
			failures = append(failures, LeftOut(s.Unit.Name,
				fault.Invalid.Errorf("the %s %s also has port %d on localhost", holder.Kind, holder.Name, holder.Port).
					Hint("Give one of them another `port`. Postgres, Redis and MySQL move to it; tell any other program too, in `env` or `args`.")))
			continue
		}
		holders[s.Unit.Port] = s.Unit
		kept = append(kept, s)
	}
	for i, s := range kept {
		program := *s.Unit.Program
		program.Ports = nil
		for _, port := range s.Unit.Program.Ports {
			if _, taken := holders[port]; !taken || port == s.Unit.Port {
				holders[port], program.Ports = s.Unit, append(program.Ports, port)
			}
		}
		kept[i].Unit.Program = &program
	}
	return kept, failures
}
