package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// SubmitJob asks for a job. It needs instructions and a repo.
type SubmitJob struct {
	Instructions    string       `json:"instructions" doc:"Up to 256 KiB"`
	Repo            string       `json:"repo,omitempty" doc:"A git URL, or owner/name on GitHub"`
	Upload          *Upload      `json:"upload,omitempty" doc:"A repo that was uploaded, in place of a URL"`
	BaseBranch      string       `json:"base_branch,omitempty"`
	Environment     string       `json:"environment,omitempty"`
	EnvironmentFile *SpecFile    `json:"environment_file,omitempty" doc:"An environment for this job alone, in place of a name"`
	Harness         string       `json:"harness,omitempty"`
	Model           string       `json:"model,omitempty"`
	Verify          string       `json:"verify,omitempty" maxLength:"65536" doc:"In place of the base branch's"`
	Deliver         DeliveryMode `json:"deliver,omitempty" enum:"none,branch,draft_pr,pr" doc:"By default a pull request on GitHub, and a branch elsewhere"`
	Budget          JobBudget    `json:"job_budget,omitzero" required:"false"`
	Author          Author       `json:"author,omitzero" required:"false"`
	IdempotencyKey  string       `json:"idempotency_key,omitempty" maxLength:"200" doc:"A request with the key of an earlier one of yours gets the earlier one's job"`
}

// FollowUp is an answer to a job's question, or more for it to do.
type FollowUp struct {
	Text           string    `json:"text" doc:"Up to 256 KiB"`
	Budget         JobBudget `json:"job_budget,omitzero" required:"false" doc:"New limits for the whole job"`
	IdempotencyKey string    `json:"idempotency_key,omitempty" maxLength:"200" doc:"A second follow-up with this key changes nothing"`
}

// ApproveJob lets a job deliver.
type ApproveJob struct {
	Commit string `json:"commit,omitempty" doc:"Refuse if the job's commit is no longer this one"`
}

// JobLine is one line of a job's events. One field is set, and a Job or a Problem is the last.
type JobLine struct {
	Event   *JobEvent `json:"event,omitempty"`
	Job     *Job      `json:"job,omitempty"`
	Problem *Problem  `json:"problem,omitempty"`
}

// SubmitJob returns once the repo has been fetched and the job is queued. Bad input leaves nothing behind.
func (c *Client) SubmitJob(ctx context.Context, request SubmitJob) (*Job, error) {
	return fetch[Job](ctx, c, http.MethodPost, "/api/jobs", request)
}

// Jobs lists the caller's last jobs, or for an admin everyone's, newest first. limit is from 1 to 1000.
func (c *Client) Jobs(ctx context.Context, limit int) ([]Job, error) {
	var all []Job
	err := c.call(ctx, http.MethodGet, "/api/jobs"+query("limit", fmt.Sprint(limit)), nil, &all)
	return all, err
}

// Job returns a job.
func (c *Client) Job(ctx context.Context, id string) (*Job, error) {
	return fetch[Job](ctx, c, http.MethodGet, jobPath(id, ""), nil)
}

// JobEvents calls each with every event whose Seq is over after, and returns the job. With follow it
// goes on while the job is active. After [ErrLost], call it again with the last Seq.
func (c *Client) JobEvents(ctx context.Context, id string, after int64, follow bool, each func(JobEvent) error) (*Job, error) {
	answer, err := c.send(ctx, http.MethodGet, jobPath(id, fmt.Sprintf("/events?after=%d&follow=%t", after, follow)), "", nil)
	if err != nil {
		return nil, err
	}
	return readLines(ctx, answer, func(line JobLine) (*Job, *Problem) { return line.Job, line.Problem }, func(line JobLine) error {
		if line.Event == nil {
			return nil
		}
		return each(*line.Event)
	})
}

// FollowUpJob gives the agent another prompt: at once, or after the turn that it is taking.
func (c *Client) FollowUpJob(ctx context.Context, id string, request FollowUp) (*Job, error) {
	return fetch[Job](ctx, c, http.MethodPost, jobPath(id, "/follow-ups"), request)
}

// ApproveJob lets a job that awaits approval deliver its commit.
func (c *Client) ApproveJob(ctx context.Context, id string, request ApproveJob) (*Job, error) {
	return fetch[Job](ctx, c, http.MethodPost, jobPath(id, "/approve"), request)
}

// CancelJob ends a job, and returns it once that is done. One that has ended stays as it is.
func (c *Client) CancelJob(ctx context.Context, id string) (*Job, error) {
	return fetch[Job](ctx, c, http.MethodPost, jobPath(id, "/cancel"), nil)
}

// JobDiff returns a patch from a job's base to its commit. The caller closes it.
func (c *Client) JobDiff(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, jobPath(id, "/diff"), "", nil)
}

// JobWork describes a job's last commit, as [Client.Work] does a sandbox's work.
func (c *Client) JobWork(ctx context.Context, id string) (*Work, error) {
	return fetch[Work](ctx, c, http.MethodGet, jobPath(id, "/work"), nil)
}

// JobWorkPack returns a git pack of what JobWork described.
func (c *Client) JobWorkPack(ctx context.Context, id string, wanted WantedObjects) (io.ReadCloser, error) {
	return c.sendJSON(ctx, http.MethodPost, jobPath(id, "/work/pack"), wanted)
}

// JobWorkLFS returns the content of an LFS file that JobWork listed.
func (c *Client) JobWorkLFS(ctx context.Context, id, oid string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, jobPath(id, "/work/lfs/"+segment(oid)), "", nil)
}

func jobPath(id, rest string) string { return "/api/jobs/" + segment(id) + rest }
