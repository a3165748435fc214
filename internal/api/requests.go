package api

import (
	"cmp"
	"context"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
)

func (a *api) requestRoutes() {
	type listing struct {
		Sandbox string `query:"sandbox" doc:"Only this one's, by id or name"`
		Decided bool   `query:"decided" doc:"Also those that no longer wait"`
	}
	handle(a, route{pattern: "GET /api/requests", id: "list-requests", summary: "List what sandboxes have asked for"},
		func(ctx context.Context, caller access.Person, in *listing) (*body[[]client.Request], error) {
			if in.Sandbox == "" {
				return reply(a.Requests.List(ctx, caller, "", in.Decided))
			}
			id, err := a.Sandboxes.IDOf(ctx, caller, in.Sandbox)
			if err != nil {
				return nil, err
			}
			return reply(a.Requests.List(ctx, caller, id, in.Decided))
		})

	type approval struct {
		ID   string `path:"id"`
		Body *client.Approval
	}
	handle(a, route{pattern: "POST /api/requests/{id}/approve", id: "approve-request", summary: "Give a sandbox the host or the secret that it asked for"},
		func(ctx context.Context, caller access.Person, in *approval) (*body[client.Request], error) {
			return reply(a.Requests.Approve(ctx, caller, in.ID, cmp.Or(in.Body, &client.Approval{}).Credential))
		})

	type denial struct {
		ID string `path:"id"`
	}
	handle(a, route{pattern: "POST /api/requests/{id}/deny", id: "deny-request", summary: "Refuse a request, for as long as its sandbox lives"},
		func(ctx context.Context, caller access.Person, in *denial) (*body[client.Request], error) {
			return reply(a.Requests.Deny(ctx, caller, in.ID))
		})
}
