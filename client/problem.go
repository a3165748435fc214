package client

import (
	"encoding/json"
	"io"
	"net/http"
)

// Problem is a refusal or failure as the server reports it (RFC 9457).
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail" doc:"What went wrong"`
	Hint   string `json:"hint,omitempty" doc:"What to do next"`
}

func (p *Problem) Error() string { return p.Detail }

func readProblem(response *http.Response) *Problem {
	var problem Problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Detail == "" {
		problem = Problem{
			Title:  http.StatusText(response.StatusCode),
			Detail: "the server answered " + response.Status,
			Hint:   "Check that the address is a hangar server's, and no older than this client.",
		}
		if s := response.StatusCode; s == http.StatusRequestEntityTooLarge || s == http.StatusRequestHeaderFieldsTooLarge {
			problem.Hint = "The request is too large for the server, or for a proxy in front of it. Send less at once."
		} else if s < http.StatusBadRequest {
			problem.Hint = "Use the address to which that one redirects, which may start with https://."
		}
	}
	problem.Status = response.StatusCode
	return &problem
}
