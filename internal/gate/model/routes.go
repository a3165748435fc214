package model

import (
	"regexp"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/harness"
)

// route is one that asks a model, or asks about one. No other passes.
type route struct {
	api     harness.API
	pattern *regexp.Regexp
	billed  bool
}

var models = regexp.MustCompile(`^GET /v1/models(/\w[\w.:-]*)?$`)

var routes = []route{
	{harness.Anthropic, regexp.MustCompile(`^POST /v1/messages$`), true},
	{harness.Anthropic, regexp.MustCompile(`^POST /v1/messages/count_tokens$`), false},
	{harness.Anthropic, models, false},
	{harness.OpenAI, regexp.MustCompile(`^POST /v1/(responses|responses/compact|chat/completions)$`), true},
	{harness.OpenAI, regexp.MustCompile(`^POST /v1/responses/input_tokens$`), false},
	{harness.OpenAI, models, false},
}

func findRoute(api harness.API, method, path string) (route, error) {
	for _, r := range routes {
		if r.api == api && r.pattern.MatchString(method+" "+path) {
			return r, nil
		}
	}
	return route{}, fault.NotFound.Errorf("%.20s %.200q of %.40q is not a model route", method, path, api).Hint("Only calls to a model pass.")
}
