// Package gitgate lets git in an instance reach its own repo and that repo's submodules,
// by git's HTTP protocol. The server signs in, so the instance never holds a token.
package gitgate

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/plain"
)

// maxAudited bounds an entry's detail, in which a sandbox has a say.
const maxAudited = 2000

// Gateway answers at link.GitPath. It is safe for concurrent use.
type Gateway struct {
	Keyring   *keyring.Keyring
	Checkouts *checkout.Checkouts
	People    *access.Directory

	allowances allowances
}

// exchange is one request.
type exchange struct {
	*Gateway
	w http.ResponseWriter
	r *http.Request

	tenant    instance.Tenant
	allowance *allowance
	route     route
	remote    checkout.Remote
	upstream  *checkout.Upstream
	// early: it has the bearer of an instance that is nobody's, as has whatever began before a claim.
	early bool
	// begun: the answer has, so it is too late to refuse.
	begun bool
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := &exchange{Gateway: g, w: w, r: r, tenant: instance.TenantOf(r.Context()), route: parseRoute(r.URL.Path)}
	e.allowance = g.allowances.of(e.tenant.Git.ID)
	if err := e.serve(); err != nil && e.begun {
		panic(http.ErrAbortHandler) // so that git does not take half an answer for a whole one
	} else if err != nil {
		e.fail(err)
	}
}

func (e *exchange) serve() (err error) {
	var own bool
	if e.remote, own = e.route.among(e.tenant.Git.Remotes); !own {
		return e.turnAway()
	}
	if e.upstream, err = e.Checkouts.Upstream(e.tenant.Git, e.remote); err != nil {
		return err
	} else if e.leftToEgress() {
		e.sendOn(e.route.meant([]checkout.Remote{e.remote}))
		return nil
	}
	_, bearer, signed := e.r.BasicAuth()
	if !signed {
		e.w.Header().Set("WWW-Authenticate", `Basic realm="hangar"`)
		e.w.WriteHeader(http.StatusUnauthorized)
		return nil
	}
	if e.early = hmac.Equal([]byte(bearer), []byte(e.nobodysBearer())); !e.early {
		if _, err := e.Keyring.Admit(e.r.Context(), bearer); err != nil {
			return e.refuse(err)
		}
	}
	done, err := e.allowance.takeTurn(e.r.Context())
	if err != nil {
		return err
	}
	defer done()
	// A host may begin to answer while it is still being sent to.
	_ = http.NewResponseController(e.w).EnableFullDuplex()

	call := e.r.Method + " " + e.route.call
	switch service := e.r.URL.Query().Get("service"); {
	case call == "GET info/refs" && service == git.UploadPack:
		return e.listRefs()
	case call == "POST "+git.UploadPack:
		return e.fetch()
	case call == "GET info/refs" && service == git.ReceivePack:
		return e.listPushTargets()
	case call == "POST "+git.ReceivePack:
		return e.push()
	case call == "POST "+lfsBatchCall:
		return e.lfsBatch()
	case strings.HasPrefix(call, "GET "+lfsObjectCall):
		return e.lfsDownload()
	case strings.HasPrefix(call, "PUT "+lfsObjectCall):
		return e.lfsUpload()
	}
	// git-lfs takes this status to mean that a server has no locks.
	return fault.NotFound.Errorf("the git gateway serves only fetches, pushes and LFS files")
}

// nobodysBearer is for an instance that is no sandbox, and so may be in a snapshot.
// It tells the instance's own programs from its services, and is worth nothing off a link.
func (g *Gateway) nobodysBearer() string { return g.Keyring.Bearer("") }

// leftToEgress reports whether the instance's own network leads to the remote, where the server's would not:
// an admin has allowed a host that is not public, or has given its name another address.
func (e *exchange) leftToEgress() bool {
	u, ctx := urlOf(e.remote), e.r.Context()
	way := decide(e.tenant.Egress, u)
	if !way.Allowed || u.Scheme == "ssh" || e.route.call == "" {
		return false
	}
	return way.Rule != nil && way.Rule.Rule.Target.IsValid() && !e.upstream.HasToken(ctx) || !e.upstream.InReach(ctx)
}

// decide takes an https or http URL.
func decide(policy netpolicy.Policy, u git.URL) netpolicy.Decision {
	port, _ := strconv.ParseUint(cmp.Or(u.Port, git.DefaultPort(u.Scheme)), 10, 16)
	return policy.Decide(u.Host, uint16(port))
}

// sendOn has git go by the instance's own network, and so with no token.
func (e *exchange) sendOn(to *url.URL) {
	to.RawQuery = e.r.URL.RawQuery
	http.Redirect(e.w, e.r, to.String(), http.StatusTemporaryRedirect)
}

// turnAway answers for a repo that is not the instance's own.
func (e *exchange) turnAway() error {
	// Git rewrites by prefix, so it also brings acme/shop-docs here when it is told to bring acme/shop.
	if meant := e.route.meant(e.tenant.Git.Remotes); meant != nil {
		e.sendOn(meant)
		return nil
	}
	return e.refuse(fault.Blocked.Errorf("%.200q is neither this sandbox's repo nor one of its submodules", e.route.repo))
}

// refuse puts a refusal in the audit log, and returns it.
func (e *exchange) refuse(why error) error {
	if e.allowance.mayAuditRefusal() {
		e.audit("git.refused", why.Error())
	}
	return why
}

func (e *exchange) audit(action, detail string) {
	actor := access.Hangar
	if d, err := e.Keyring.Caller(e.r.Context()); err == nil {
		actor, detail = d.Person, e.Keyring.Redactor(context.WithoutCancel(e.r.Context()), d).String(detail)
	}
	if e.remote.URL != "" {
		detail = e.remote.URL + ": " + detail
	}
	e.People.Audit(e.r.Context(), actor, action, e.tenant.Git.ID, plain.Cut(plain.Line(detail), maxAudited))
}

// fail answers in a form that git, or git-lfs, shows.
func (e *exchange) fail(err error) {
	text := strings.TrimSpace("hangar: " + plain.Line(err.Error()) + "\n" + plain.Text(fault.HintOf(err)))
	status := fault.KindOf(err).HTTPStatus()
	if status == http.StatusUnauthorized {
		status = http.StatusForbidden // git would ask for a password, and show nothing
	}
	switch {
	case strings.HasPrefix(e.route.call, lfsCall):
		e.w.Header().Set("Content-Type", git.LFSType)
		e.w.WriteHeader(status)
		_ = json.NewEncoder(e.w).Encode(map[string]string{"message": text})
	case e.route.call == git.UploadPack:
		e.w.Header().Set("Content-Type", resultOf(git.UploadPack))
		fmt.Fprint(e.w, git.Packet("ERR "+plain.Cut(text, maxAudited)))
	default:
		http.Error(e.w, text, status)
	}
}

// answer returns a writer that passes each piece on at once.
func (e *exchange) answer(contentType string) io.Writer { return answer{e, contentType} }

type answer struct {
	*exchange
	contentType string
}

func (a answer) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", a.contentType)
	}
	n, err := a.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(a.w).Flush()
}

// relay answers with content, and closes it.
func (e *exchange) relay(contentType string, content io.ReadCloser) error {
	_, err := io.Copy(e.answer(contentType), content)
	return errors.Join(err, content.Close())
}
