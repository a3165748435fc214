package client

import (
	"cmp"
	"context"
	"io"
	"net/http"
)

// Dockerfile is an environment's recipe, as Docker would build it from an empty context.
type Dockerfile struct {
	Environment string `json:"environment"`
	Dockerfile  string `json:"dockerfile"`
}

// BuildImage asks for an environment's image.
type BuildImage struct {
	Provider string `json:"provider,omitempty" doc:"Where the steps run"`
	NoCache  bool   `json:"no_cache,omitempty" doc:"For admins: run every step again"`
}

// Image is an environment's image.
type Image struct {
	Environment string   `json:"environment"`
	Base        string   `json:"base" doc:"By digest, if it is from a registry"`
	Digest      string   `json:"digest"`
	Reference   string   `json:"reference,omitempty" doc:"Once published: its name by digest"`
	Tags        []string `json:"tags,omitempty" doc:"Once published"`
}

// ImageEvent is one line of the answer to a build or a publish. The last has an Image or a Problem.
type ImageEvent struct {
	Log     string   `json:"log,omitempty" doc:"Whole lines of plain text"`
	Image   *Image   `json:"image,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// RenderEnvironment returns an environment's Dockerfile.
func (c *Client) RenderEnvironment(ctx context.Context, name string) (*Dockerfile, error) {
	return fetch[Dockerfile](ctx, c, http.MethodGet, environmentPath(name)+"/dockerfile", nil)
}

// RenderSpecFile is RenderEnvironment for a file. Nothing is saved.
func (c *Client) RenderSpecFile(ctx context.Context, file SpecFile) (*Dockerfile, error) {
	return fetch[Dockerfile](ctx, c, http.MethodPost, "/api/environments/render", file)
}

// BuildImage builds an environment's image, and writes the steps' output to log as it comes.
func (c *Client) BuildImage(ctx context.Context, name string, request BuildImage, log io.Writer) (*Image, error) {
	return c.followImage(ctx, environmentPath(name)+"/build", request, log)
}

// PublishImage is BuildImage, and then pushes to the server's registry. It is for admins.
func (c *Client) PublishImage(ctx context.Context, name string, request BuildImage, log io.Writer) (*Image, error) {
	return c.followImage(ctx, environmentPath(name)+"/publish", request, log)
}

func (c *Client) followImage(ctx context.Context, path string, request BuildImage, log io.Writer) (*Image, error) {
	answer, err := c.sendJSON(ctx, http.MethodPost, path, request)
	if err != nil {
		return nil, err
	}
	return followLog(ctx, answer, log, func(e ImageEvent) (string, *Image, *Problem) { return e.Log, e.Image, e.Problem })
}

// followLog copies the log of an answer's events until one has a result or a problem, and closes the answer.
func followLog[Event, Result any](ctx context.Context, answer io.ReadCloser, log io.Writer, split func(Event) (string, *Result, *Problem)) (*Result, error) {
	var text string
	return readLines(ctx, answer, func(event Event) (result *Result, problem *Problem) {
		text, result, problem = split(event)
		return result, problem
	}, func(Event) error {
		_, err := io.WriteString(cmp.Or(log, io.Discard), text)
		return err
	})
}
