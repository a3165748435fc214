package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Attachment is a folder that a spec names, as the caller read it.
type Attachment struct {
	Path  string         `json:"path" doc:"Exactly as the spec has it"`
	Files []AttachedFile `json:"files" maxItems:"1000"`
}

// AttachedFile is a regular file of an Attachment.
type AttachedFile struct {
	Path    string `json:"path" doc:"Relative to the folder"`
	Mode    uint32 `json:"mode,omitempty" doc:"Permission bits; only whether its owner may run it counts"`
	Content []byte `json:"content" required:"false"`
}

// Where an environment comes from.
const (
	SourceShipped = "shipped"
	SourceFolder  = "folder"
	SourceSaved   = "saved"
)

// Environment is one name that a server knows.
type Environment struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Extends     string   `json:"extends,omitempty"`
	Source      string   `json:"source" enum:"shipped,folder,saved"`
	File        string   `json:"file,omitempty" doc:"Of a folder's spec, on the server"`
	Owner       string   `json:"owner,omitempty" doc:"Who saved it last"`
	Verified    bool     `json:"verified,omitempty" doc:"Someone tried it, and where and on what its code runs has not changed since"`
	Error       string   `json:"error,omitempty" doc:"Why it can't be used"`
	Warnings    []string `json:"warnings,omitempty" doc:"After saving it: the environments that this broke, or that are no longer verified"`
}

// MergedSpec is an environment with all that it inherits.
type MergedSpec struct {
	Spec json.RawMessage `json:"spec" doc:"Under the spec's own field names"`
	YAML string          `json:"yaml" doc:"The same, as a file"`
}

// CloneEnvironment asks for a copy of an environment.
type CloneEnvironment struct {
	Name string `json:"name" doc:"Of the copy"`
}

// MigrateMerge asks to keep the result of appending lists.
type MigrateMerge struct {
	DryRun bool `json:"dry_run,omitempty" doc:"Only report"`
}

// MergeMigration is an environment that resolves differently if lists are appended.
type MergeMigration struct {
	Name        string            `json:"name"`
	Source      string            `json:"source" enum:"shipped,folder,saved"`
	Differences []MergeDifference `json:"differences"`
	Kept        bool              `json:"kept" doc:"It now resolves as if lists were appended, or on a dry run it would"`
	Reason      string            `json:"reason,omitempty" doc:"Why it is not kept"`
}

// MergeDifference is one list, as it resolves and as it would if appended.
type MergeDifference struct {
	Field    string          `json:"field"`
	Now      json.RawMessage `json:"now"`
	Appended json.RawMessage `json:"appended"`
}

// Environments lists every environment by name, broken ones too.
func (c *Client) Environments(ctx context.Context) ([]Environment, error) {
	var all []Environment
	err := c.call(ctx, http.MethodGet, "/api/environments", nil, &all)
	return all, err
}

// ShowEnvironment returns an environment with all that it inherits.
func (c *Client) ShowEnvironment(ctx context.Context, name string) (*MergedSpec, error) {
	return fetch[MergedSpec](ctx, c, http.MethodGet, environmentPath(name), nil)
}

// ShowSpecFile is ShowEnvironment for a file, which needs no attachments. Nothing is saved.
func (c *Client) ShowSpecFile(ctx context.Context, file SpecFile) (*MergedSpec, error) {
	return fetch[MergedSpec](ctx, c, http.MethodPost, "/api/environments/merge", file)
}

// PushEnvironment saves a spec under its own name, in place of any that was saved before.
func (c *Client) PushEnvironment(ctx context.Context, file SpecFile) (*Environment, error) {
	return fetch[Environment](ctx, c, http.MethodPost, "/api/environments", file)
}

// CloneEnvironment saves a copy of an environment under a name that is not taken.
func (c *Client) CloneEnvironment(ctx context.Context, name string, request CloneEnvironment) (*Environment, error) {
	return fetch[Environment](ctx, c, http.MethodPost, environmentPath(name)+"/clone", request)
}

// RemoveEnvironment removes a saved environment that no other extends.
func (c *Client) RemoveEnvironment(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, environmentPath(name), nil, nil)
}

// MigrateMerge lists the environments that resolve differently if lists are appended,
// and rewrites saved ones to keep that result. It is for admins.
func (c *Client) MigrateMerge(ctx context.Context, request MigrateMerge) ([]MergeMigration, error) {
	var all []MergeMigration
	err := c.call(ctx, http.MethodPost, "/api/environments/migrate-merge", request, &all)
	return all, err
}

func environmentPath(name string) string { return "/api/environments/" + segment(name) }
