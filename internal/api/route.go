package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
)

// route is one operation and who may call it.
type route struct {
	pattern   string // "GET /api/sandboxes/{ref}"
	id        string
	summary   string
	adminOnly bool
	status    int   // of success; 0 is 200, or 204 with no body
	maxBody   int64 // of a JSON body; 0 is 1 MiB
}

// body is an input or output that is only a JSON body.
type body[T any] struct{ Body T }

// reply wraps a handler's result.
func reply[T any](value T, err error) (*body[T], error) { return &body[T]{value}, err }

// none is an input or output with nothing in it.
type none struct{}

// SandboxRef is the {ref} of a route. It is exported so that huma sees it when embedded.
type SandboxRef struct {
	Ref string `path:"ref" doc:"A sandbox's id or name"`
}

type callerKey struct{}

// handle registers serve, which is only ever called for someone who may use r.
func handle[In, Out any](a *api, r route, serve func(context.Context, access.Person, *In) (*Out, error)) {
	method, path, _ := strings.Cut(r.pattern, " ")
	operation := huma.Operation{
		Method: method, Path: path, OperationID: r.id, Summary: r.summary,
		DefaultStatus: r.status, MaxBodyBytes: r.maxBody,
		// Before the body is read, so that a stranger can make the server read nothing.
		Middlewares: huma.Middlewares{a.admit(r)},
	}
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (*Out, error) {
		caller, _ := ctx.Value(callerKey{}).(access.Person)
		out, err := serve(ctx, caller, in)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		return out, nil
	})
}

func (a *api) admit(r route) func(huma.Context, func(huma.Context)) {
	return func(call huma.Context, next func(huma.Context)) {
		ctx := call.Context()
		scheme, token, _ := strings.Cut(call.Header("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		caller, err := a.People.Authenticate(ctx, token)
		if err == nil && r.adminOnly && !caller.IsAdmin() {
			err = fault.Blocked.Errorf("%s is for admins", r.pattern).Hint("Ask an admin to do it.")
			a.People.Audit(ctx, caller, "refused", r.pattern, "")
		}
		if err != nil {
			a.refuse(call, err)
			return
		}
		next(huma.WithValue(call, callerKey{}, caller))
	}
}

// refuse writes err as the answer, where no handler can return it.
func (a *api) refuse(call huma.Context, err error) {
	p := a.problem(call.Context(), err)
	if p.Status == http.StatusUnauthorized {
		call.SetHeader("WWW-Authenticate", "Bearer")
	}
	call.SetHeader("Content-Type", problemType)
	call.SetStatus(p.Status)
	_ = a.huma.Marshal(call.BodyWriter(), "application/json", p)
}

// unknown answers what no route does.
func (a *api) unknown(w http.ResponseWriter, r *http.Request) {
	a.refuse(humago.NewContext(&huma.Operation{}, r, w), fault.NotFound.Errorf("there is no route %s %.200q", r.Method, r.URL.Path).
		Hint("See /api/openapi.json, and check that the server is no older than its client."))
}

const problemType = "application/problem+json"

// problem is a client.Problem that huma can send.
type problem client.Problem

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func (a *api) problem(ctx context.Context, err error) *problem {
	status := fault.KindOf(err).HTTPStatus()
	if status == http.StatusInternalServerError && ctx.Err() == nil {
		a.Log.Error("request failed", "error", err)
	}
	return &problem{Status: status, Title: http.StatusText(status), Detail: err.Error(), Hint: fault.HintOf(err)}
}

// malformed gives huma's own refusals, of a request that does not fit its schema, the same shape.
func malformed(status int, message string, causes ...error) huma.StatusError {
	if cause := errors.Join(causes...); cause != nil {
		message += ": " + cause.Error()
	}
	return &problem{Status: status, Title: http.StatusText(status), Detail: message, Hint: "See /api/openapi.json."}
}
