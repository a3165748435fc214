package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// BuildState is where a build is in its life.
type BuildState string

// The states of a build.
const (
	BuildQueued    BuildState = "queued"
	BuildRunning   BuildState = "running"
	BuildSucceeded BuildState = "succeeded"
	BuildFailed    BuildState = "failed"
)

// Ended reports whether the state is final.
func (s BuildState) Ended() bool { return s == BuildSucceeded || s == BuildFailed }

// Build is one run of a repo's install, kept so that sandboxes start with it done.
type Build struct {
	ID          string     `json:"id"`
	Version     int        `json:"version" doc:"Counts within the repo, environment and provider"`
	State       BuildState `json:"state" enum:"queued,running,succeeded,failed"`
	Active      bool       `json:"active" doc:"Sandboxes start from it"`
	Pinned      bool       `json:"pinned" doc:"No new build replaces it"`
	Repo        string     `json:"repo"`
	Environment string     `json:"environment"`
	Provider    string     `json:"provider"`
	Shared      bool       `json:"shared" doc:"All who can read the repo use it. Otherwise it is one person's"`
	Branch      string     `json:"branch"`
	Commit      string     `json:"commit"`
	Cause       string     `json:"cause" doc:"Why it was made"`
	CreatedAt   time.Time  `json:"created_at"`
	Seconds     float64    `json:"seconds" doc:"How long it ran, once it has ended"`
	Bytes       int64      `json:"bytes" doc:"Its size, compressed"`
	Error       string     `json:"error,omitempty"`
	Hint        string     `json:"hint,omitempty" doc:"What mends the error"`
	Warnings    []string   `json:"warnings"`
}

// BuildDetail is a build with what it ran and printed.
type BuildDetail struct {
	Build
	Config      BuildConfig `json:"config"`
	Output      string      `json:"output" doc:"The end of the output, with secrets masked"`
	OutputBytes int64       `json:"output_bytes" doc:"The length of all the output so far"`
}

// BuildConfig is what a build's result depends on, besides its image.
type BuildConfig struct {
	Install      string            `json:"install"`
	Env          map[string]string `json:"env,omitempty"`
	BuildSecrets []string          `json:"build_secrets,omitempty" doc:"Their ids"`
	Lockfiles    map[string]string `json:"lockfiles,omitempty" doc:"The git object of each, by path"`
}

// RepoBuilds sums up the builds of a repo in one environment on one provider.
type RepoBuilds struct {
	Repo        string `json:"repo"`
	Environment string `json:"environment"`
	Provider    string `json:"provider"`
	Active      *Build `json:"active" doc:"Null until one has succeeded"`
	Latest      Build  `json:"latest"`
}

// BuildLine picks a repo's builds. An empty environment or provider is any.
type BuildLine struct {
	Repo        string `json:"repo" minLength:"1" doc:"A git URL, owner/name on GitHub, or the path of an upload"`
	Environment string `json:"environment,omitempty"`
	Provider    string `json:"provider,omitempty"`
}

// StartBuild asks for a build of a repo's default branch, or of an upload.
type StartBuild struct {
	Repo            string    `json:"repo,omitempty" doc:"A git URL, or owner/name on GitHub"`
	Upload          *Upload   `json:"upload,omitempty" doc:"A repo that was uploaded, in place of a URL"`
	Environment     string    `json:"environment,omitempty" doc:"By default, the one that a sandbox of the repo would get"`
	EnvironmentFile *SpecFile `json:"environment_file,omitempty" doc:"An environment for this build alone, in place of a name"`
	Provider        string    `json:"provider,omitempty"`
	Allow           []string  `json:"allow,omitempty" doc:"More egress rules" maxItems:"256"`
	NoCache         bool      `json:"no_cache,omitempty" doc:"Start without the last build's package caches"`
}

// Validate asks what would come of a repo's file.
type Validate struct {
	Content     string `json:"content"`
	Repo        string `json:"repo,omitempty" doc:"Whose policy applies"`
	Environment string `json:"environment,omitempty"`
}

// Validation is the answer to Validate.
type Validation struct {
	Valid       bool          `json:"valid"`
	Environment string        `json:"environment,omitempty" doc:"The one that a sandbox would get"`
	Problems    []FileProblem `json:"problems"`
}

// FileProblem is a mistake in a file or, with no line, something that it asks for in vain.
type FileProblem struct {
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	Field      string `json:"field,omitempty"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
}

const buildsPath = "/api/envbuilds"

// BuiltRepos lists every repo that has builds which the caller can see.
func (c *Client) BuiltRepos(ctx context.Context) ([]RepoBuilds, error) {
	var all []RepoBuilds
	err := c.call(ctx, http.MethodGet, buildsPath, nil, &all)
	return all, err
}

// Builds lists a repo's builds, newest first.
func (c *Client) Builds(ctx context.Context, line BuildLine) ([]Build, error) {
	var all []Build
	filter := url.Values{"repo": {line.Repo}, "environment": {line.Environment}, "provider": {line.Provider}}
	err := c.call(ctx, http.MethodGet, buildsPath+"?"+filter.Encode(), nil, &all)
	return all, err
}

// Build returns one build.
func (c *Client) Build(ctx context.Context, id string) (*BuildDetail, error) {
	return fetch[BuildDetail](ctx, c, http.MethodGet, buildsPath+"/"+segment(id), nil)
}

// StartBuild returns a new build, or an equal one that is under way.
func (c *Client) StartBuild(ctx context.Context, request StartBuild) (*Build, error) {
	return fetch[Build](ctx, c, http.MethodPost, buildsPath, request)
}

// CancelBuild ends a build, unless it has ended already.
func (c *Client) CancelBuild(ctx context.Context, id string) (*Build, error) {
	return fetch[Build](ctx, c, http.MethodPost, buildsPath+"/"+segment(id)+"/cancel", nil)
}

// Rollback makes a build the active one, and pins it. It is for admins.
func (c *Client) Rollback(ctx context.Context, id string) (*Build, error) {
	return fetch[Build](ctx, c, http.MethodPost, buildsPath+"/"+segment(id)+"/rollback", nil)
}

// Unpin lets new builds replace the active ones, and returns those that were pinned. It is for admins.
func (c *Client) Unpin(ctx context.Context, line BuildLine) ([]Build, error) {
	var unpinned []Build
	err := c.call(ctx, http.MethodPost, buildsPath+"/unpin", line, &unpinned)
	return unpinned, err
}

// Validate checks a repo's file against the server's environments and policy. It saves nothing.
func (c *Client) Validate(ctx context.Context, request Validate) (*Validation, error) {
	return fetch[Validation](ctx, c, http.MethodPost, buildsPath+"/validate", request)
}
