package providertest

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

// Where the two services of every test listen.
const (
	db    = "db:8001"
	cache = "cache:8002"
)

// serviceRig has a spec with those services, which are [hangartest.EchoImage].
type serviceRig struct {
	*rig
	spec  provider.Spec
	units []link.Unit
}

// runServices runs what is asked of a provider that declares services, if the subject does.
func runServices(t *testing.T, subject Subject) {
	shared := newRig(t, subject)
	if !shared.provider.Capabilities().Services {
		return
	}
	first, firstUnit := hangartest.EchoService(t, "db", 8001)
	second, secondUnit := hangartest.EchoService(t, "cache", 8002)
	for name, test := range map[string]func(*serviceRig){
		"ServicesAnswerAtTheirNames":     servicesAnswer,
		"ServicesAreConfined":            servicesAreConfined,
		"ServicesAreTheirSandboxsAlone":  servicesArePrivate,
		"ServicesLiveWithTheirSandbox":   servicesLiveWithSandbox,
		"ServicesAreDestroyedAtAnyStage": servicesAreDestroyedAtAnyStage,
		"ServicesKeepTheirImages":        servicesKeepImages,
	} {
		t.Run(name, func(t *testing.T) {
			r := &serviceRig{rig: newRig(t, subject), spec: shared.spec(), units: []link.Unit{firstUnit, secondUnit}}
			r.spec.Services = []provider.Service{first, second}
			test(r)
		})
	}
}

// serve returns a sandbox whose services are ready.
func (r *serviceRig) serve(mux link.Mux) (*hangartest.Instance, *link.Conn) {
	r.Helper()
	in := r.start(r.spec)
	return in, in.Serve(r, mux, r.units...)
}

func (r *serviceRig) wantAnswer(conn *link.Conn, address, want string) {
	r.Helper()
	r.wantOutput(conn, hangartest.Get(address), want)
}

// via is the address at which one service fetches another address.
func via(service, address string) string {
	return service + "/fetch?url=" + url.QueryEscape("http://"+address)
}

func servicesAnswer(r *serviceRig) {
	in, conn := r.serve(everyHost())
	for range 2 {
		for address, port := range map[string]string{db: "8001", cache: "8002", "localhost:8001": "8001", "127.0.0.1:8002": "8002"} {
			r.wantAnswer(conn, address+"/env/PORT", port)
		}
		r.wantAnswer(conn, via(db, cache+"/env/PORT"), "8002")
		r.wantAnswer(conn, via(cache, db+"/env/PORT"), "8001")
		hangartest.Run(r, conn, "hangar-agent svc restart db && hangar-agent svc wait db")
	}
	// Services take no other name away.
	r.wantOutput(conn, "bash -c 'head -n 1 </dev/tcp/pkg.test/443'", "pkg.test 443")
	r.wantOutput(conn, "getent hosts "+in.Config.Hostname+" | cut -d' ' -f1", "127.0.0.1")
}

func servicesAreConfined(r *serviceRig) {
	r.spec.Services[0].Resources = provider.Resources{CPUs: 0.5, MemoryBytes: 256 << 20, Processes: 64}
	_, conn := r.serve(everyHost())
	r.wantAnswer(conn, db+"/id", "1000:1000")
	r.wantAnswer(conn, db+"/capabilities", "0")
	r.wantRefused(conn, hangartest.Put(db+"/file/etc/passwd", "x"))
	r.wantRefused(conn, hangartest.Put(db+"/file"+link.AgentPath, "x"))
	for _, service := range []string{db, cache} {
		if size, err := strconv.Atoi(hangartest.Run(r, conn, hangartest.Get(service+"/size/dev/shm"))); size < 1024 {
			r.Errorf("%s has %d MiB of /dev/shm: %v", service, size, err)
		}
	}
	for _, file := range []string{"/tmp/mine", "/dev/shm/mine"} {
		hangartest.Run(r, conn, "touch "+file)
		r.wantRefused(conn, hangartest.Get(db+"/file"+file))
		hangartest.Run(r, conn, hangartest.Put(db+"/file"+file, "x"))
		r.wantRefused(conn, hangartest.Get(cache+"/file"+file))
	}
}

func servicesArePrivate(r *serviceRig) {
	_, first := r.serve(nil)
	_, second := r.serve(nil)
	const row = "/file/data/row"
	hangartest.Run(r, first, hangartest.Put(db+row, "first"))
	r.wantRefused(second, hangartest.Get(db+row))
	// Nor does its address lead there, for the other sandbox or its services.
	address := strings.Fields(hangartest.Run(r, first, "getent hosts db"))[0] + ":8001" + row
	r.wantAnswer(first, address, "first")
	for _, route := range []string{address, via(cache, address)} {
		r.wantRefused(second, hangartest.Get(route)+" | grep -x first")
	}
}

func servicesLiveWithSandbox(r *serviceRig) {
	in, conn := r.serve(nil)
	hangartest.Run(r, conn, hangartest.Put(db+"/file/data/row", "kept"))
	r.must(conn.Close())

	other := r.subject.Open(r.T, r.dir, hangartest.NewID())
	r.wantList(other)
	r.must(other.Destroy(r.ctx, in.ID))

	in.Provider = r.subject.Open(r.T, r.dir, r.installation)
	r.wantList(in.Provider, provider.Instance{ID: in.ID, Running: true})
	r.wantAnswer(in.Connect(r, nil), db+"/file/data/row", "kept")
	results := make(chan error)
	for range 3 {
		go func() { results <- in.Provider.Destroy(r.ctx, in.ID) }()
	}
	r.must(errors.Join(<-results, <-results, <-results))
	r.wantList(r.provider)
}

func servicesAreDestroyedAtAnyStage(r *serviceRig) {
	r.spec.Key = hangartest.NewKey(r).PublicKey()
	create := func(patience time.Duration) error {
		r.spec.ID = hangartest.NewID()
		ctx, cancel := context.WithTimeout(r.ctx, patience)
		defer cancel()
		err := r.provider.Create(ctx, r.spec)
		r.must(r.provider.Destroy(r.ctx, r.spec.ID))
		r.wantList(r.provider)
		return err
	}
	for _, after := range []time.Duration{hangartest.Patience, 0, 20 * time.Millisecond, 100 * time.Millisecond, 300 * time.Millisecond} {
		if err := create(after); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			r.Error(err)
		}
	}
	// With no agent in its image a service cannot start, which Create may or may not see.
	r.spec.Services[1].Image = empty.Image
	if err := create(hangartest.Patience); err != nil && !strings.Contains(err.Error(), "cache") {
		r.Errorf("the error does not name the service: %v", err)
	}
}

func servicesKeepImages(r *serviceRig) {
	store, ok := r.provider.(provider.Cache)
	if !ok {
		return
	}
	prune := func() (left int64) {
		_, err := store.Prune(r.ctx, nil, time.Now())
		r.must(err)
		left, err = store.Size(r.ctx)
		r.must(err)
		return left
	}
	in, conn := r.serve(nil)
	size, err := store.Size(r.ctx)
	r.must(err)
	if left := prune(); left != size {
		r.Errorf("Prune left %d of %d bytes, though all were in use", left, size)
	}
	r.wantOutput(conn, "hangar-agent svc restart db >/dev/null && hangar-agent svc wait db >/dev/null && "+hangartest.Get(db+"/"), "echo")
	r.must(r.provider.Destroy(r.ctx, in.ID))
	if left := prune(); left != 0 {
		r.Errorf("Prune left %d bytes, though none was in use", left)
	}
}
