package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"path"
)

// PackState says whether a server has a pack.
type PackState string

// The states of a pack.
const (
	PackMissing   PackState = "missing" // it is built when it is first needed
	PackBuilt     PackState = "built"
	PackPublished PackState = "published" // no clean-up takes it
)

// Pack is one harness at a pinned version, with its runtime, as an OCI layer.
type Pack struct {
	Name     string    `json:"name"`
	Version  string    `json:"version"`
	Platform string    `json:"platform"`
	State    PackState `json:"state" enum:"missing,built,published"`
	Digest   string    `json:"digest,omitempty" doc:"Of the layer"`
	Bytes    int64     `json:"bytes,omitempty"`
}

// PackBuild is all that goes into a pack.
type PackBuild struct {
	Name     string       `json:"name"`
	Version  string       `json:"version"`
	Platform string       `json:"platform"`
	Sources  []PackSource `json:"sources"`
	Program  string       `json:"program" doc:"Its path in a sandbox"`
	Launcher string       `json:"launcher,omitempty" doc:"The program's text, if no source has it"`
}

// PackSource is an archive, and what a pack takes from it.
type PackSource struct {
	URL       string   `json:"url"`
	Integrity string   `json:"integrity" doc:"sha512-BASE64, sha512:HEX or sha256:HEX"`
	From      string   `json:"from,omitempty" doc:"A file or folder of the archive; the default is all of it"`
	Only      []string `json:"only,omitempty" doc:"Patterns for the paths under that"`
	To        string   `json:"to" doc:"Its path in a sandbox"`
}

// PackEvent is one line of the answer to a build. The last has a Pack or a Problem.
type PackEvent struct {
	Log     string   `json:"log,omitempty" doc:"Whole lines of plain text"`
	Pack    *Pack    `json:"pack,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

func packPath(name string) string { return "/api/packs/" + segment(name) }

// Packs lists the pack of every harness.
func (c *Client) Packs(ctx context.Context) ([]Pack, error) {
	var packs []Pack
	err := c.call(ctx, http.MethodGet, "/api/packs", nil, &packs)
	return packs, err
}

// RenderPack says how a pack is built.
func (c *Client) RenderPack(ctx context.Context, name string) (*PackBuild, error) {
	return fetch[PackBuild](ctx, c, http.MethodGet, packPath(name)+"/build", nil)
}

// BuildPack has the server build a pack unless it has it, and writes its progress to log.
func (c *Client) BuildPack(ctx context.Context, name string, log io.Writer) (*Pack, error) {
	answer, err := c.send(ctx, http.MethodPost, packPath(name)+"/build", "", nil)
	if err != nil {
		return nil, err
	}
	return followLog(ctx, answer, log, func(e PackEvent) (string, *Pack, *Problem) { return e.Log, e.Pack, e.Problem })
}

// PublishPack gives a pack to a server that can't fetch it: open gets each of its
// sources, on the caller's side, and the server checks their sums. It is for admins.
func (c *Client) PublishPack(ctx context.Context, name string, open func(PackSource) (io.ReadCloser, error)) (*Pack, error) {
	build, err := c.RenderPack(ctx, name)
	if err != nil {
		return nil, err
	}
	body, writer := io.Pipe()
	defer body.Close()
	parts, unread := multipart.NewWriter(writer), make(chan error, 1)
	go func() {
		err := writeSources(parts, build.Sources, open)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			unread <- err
		}
		writer.CloseWithError(err)
	}()
	answer, err := c.send(ctx, http.MethodPut, packPath(name), parts.FormDataContentType(), body)
	if len(unread) > 0 && err != nil {
		return nil, <-unread
	} else if err != nil {
		return nil, err
	}
	defer answer.Close()
	var pack Pack
	if err := json.NewDecoder(answer).Decode(&pack); err != nil {
		return nil, lost(ctx, err)
	}
	return &pack, nil
}

func writeSources(parts *multipart.Writer, sources []PackSource, open func(PackSource) (io.ReadCloser, error)) error {
	for _, source := range sources {
		part, err := parts.CreateFormFile("source", path.Base(source.URL))
		if err != nil {
			return err
		}
		content, err := open(source)
		if err != nil {
			return err
		}
		_, err = io.Copy(part, content)
		if _ = content.Close(); err != nil {
			return err
		}
	}
	return parts.Close()
}
