package client

import (
	"context"
	"io"
	"net/http"
	"strconv"
)

// Upload names a local repo that the server holds whole. Only its uploader can
// use it, for a day.
type Upload struct {
	ID string `json:"id"`
}

// Author is the git identity that commits made in a sandbox carry.
type Author struct {
	Name  string `json:"name,omitempty" maxLength:"256"`
	Email string `json:"email,omitempty" maxLength:"256"`
}

// File is placed in a checkout, and stays out of all that is saved or pulled.
type File struct {
	Path    string `json:"path" doc:"Relative to the checkout"`
	Mode    uint32 `json:"mode,omitempty" doc:"Permission bits; 0600 if absent"`
	Content []byte `json:"content"`
}

// Limits on the Files of one sandbox.
const (
	MaxFiles     = 256
	MaxFileBytes = 16 << 20 // in all
)

// Offer describes a local repo, so that the server can say what it lacks.
type Offer struct {
	Path        string        `json:"path" maxLength:"4096" doc:"Where it is on the caller's machine. The server only shows this"`
	Enclosing   *Enclosing    `json:"enclosing,omitempty"`
	Unversioned bool          `json:"unversioned,omitempty" doc:"It has no history: its one commit was made of its files for this offer"`
	Repos       []OfferedRepo `json:"repos" minItems:"1" doc:"The repo, then the submodules that the caller has"`
	Warnings    []string      `json:"warnings,omitempty" maxItems:"16"`
}

// Enclosing places a folder that came as a repo of its own in the repo around it.
type Enclosing struct {
	Commit string `json:"commit" doc:"That repo's HEAD"`
	Prefix string `json:"prefix" doc:"The folder's path in it"`
}

// OfferedRepo is a repo or one of its submodules.
type OfferedRepo struct {
	Path   string    `json:"path,omitempty" doc:"In the checkout; empty for the repo itself"`
	Key    string    `json:"key" maxLength:"4096" doc:"The same for every offer of this repo, which then share objects"`
	Origin string    `json:"origin,omitempty" doc:"The URL of its remote, with no credential"`
	State  RepoState `json:"state"`
	Fresh  []string  `json:"fresh,omitempty" doc:"Objects made of uncommitted files, which an earlier upload may have brought"`
}

// RepoState is a repo's refs and what is checked out.
type RepoState struct {
	Head    string            `json:"head,omitempty"`
	Branch  string            `json:"branch,omitempty" doc:"Empty when HEAD is detached"`
	Work    string            `json:"work" doc:"head, or a commit on it of the uncommitted changes"`
	Staged  string            `json:"staged,omitempty" doc:"A commit on head of the index, if anything is staged"`
	Refs    map[string]string `json:"refs,omitempty"`
	Shallow []string          `json:"shallow,omitempty"`
}

// Needs is the answer to an Offer. Send what it lists and offer again.
type Needs struct {
	Upload Upload `json:"upload"`
	Needs  []Need `json:"needs,omitempty"`
}

// Need is what the server lacks of one offered repo: a pack or, once it has
// that, LFS files.
type Need struct {
	Repo int       `json:"repo" doc:"An index of the offer's repos"`
	Want []string  `json:"want,omitempty" doc:"Send a git pack of what these reach"`
	Have []string  `json:"have,omitempty" doc:"Less what these reach"`
	LFS  []LFSFile `json:"lfs,omitempty"`
}

// LFSFile is an object of Git LFS.
type LFSFile struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
	Path string `json:"path,omitempty"`
}

// Work is what a sandbox has to pull.
type Work struct {
	SandboxID string     `json:"sandbox_id"`
	Name      string     `json:"name"`
	Repo      string     `json:"repo"`
	Enclosing *Enclosing `json:"enclosing,omitempty"`
	Repos     []RepoWork `json:"repos" doc:"The repo, then its submodules"`
	Others    []string   `json:"others,omitempty" doc:"Branches and stashes with commits that are not part of it"`
}

// RepoWork is the work in a repo or in one of its submodules.
type RepoWork struct {
	Path        string    `json:"path,omitempty"`
	Start       string    `json:"start,omitempty" doc:"The commit that the sandbox began on"`
	Roots       []string  `json:"roots,omitempty" doc:"The first commits of its history, by which a clone is known"`
	Tip         string    `json:"tip"`
	Changed     bool      `json:"changed"`
	Commits     int       `json:"commits" doc:"How many were made in the sandbox"`
	Uncommitted bool      `json:"uncommitted" doc:"tip is one more, of what was uncommitted"`
	LFS         []LFSFile `json:"lfs,omitempty"`
}

// WantedObjects asks for a pack of a sandbox's saved work.
type WantedObjects struct {
	Path string   `json:"path,omitempty" doc:"Of a submodule"`
	Tip  string   `json:"tip"`
	Have []string `json:"have,omitempty" doc:"Commits whose history the caller has"`
}

// Sync says where a sandbox's host/* branches come from.
type Sync struct {
	Upload *Upload `json:"upload,omitempty" doc:"Absent for a sandbox made from a URL, whose remote is fetched"`
}

// Synced is the outcome of a Sync.
type Synced struct {
	Branches []string `json:"branches" doc:"Every host/* branch"`
	Updated  []string `json:"updated" doc:"Those that are new or have moved"`
}

const binaryType = "application/octet-stream"

// Offer begins or continues an upload.
func (c *Client) Offer(ctx context.Context, offer Offer) (*Needs, error) {
	return fetch[Needs](ctx, c, http.MethodPost, "/api/uploads", offer)
}

// SendPack meets a Need for a pack.
func (c *Client) SendPack(ctx context.Context, upload Upload, repo int, pack io.Reader) error {
	return c.put(ctx, upload, repo, "/pack", pack)
}

// SendLFS meets a Need for an LFS file.
func (c *Client) SendLFS(ctx context.Context, upload Upload, repo int, file LFSFile, content io.Reader) error {
	return c.put(ctx, upload, repo, "/lfs/"+segment(file.OID)+query("size", strconv.FormatInt(file.Size, 10)), content)
}

func (c *Client) put(ctx context.Context, upload Upload, repo int, rest string, content io.Reader) error {
	path := "/api/uploads/" + segment(upload.ID) + "/repos/" + strconv.Itoa(repo) + rest
	// The transport would close content, which is the caller's.
	answer, err := c.send(ctx, http.MethodPut, path, binaryType, io.NopCloser(content))
	if err != nil {
		return err
	}
	return answer.Close()
}

// Diff returns, as a git patch, how a sandbox's files differ from those it began with.
func (c *Client) Diff(ctx context.Context, ref string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, sandboxPath(ref, "/diff"), "", nil)
}

// Work saves and describes a sandbox's work: what is checked out or, if branch
// is set, that branch or stash. It also answers for a while after removal.
func (c *Client) Work(ctx context.Context, ref, branch string) (*Work, error) {
	return fetch[Work](ctx, c, http.MethodGet, sandboxPath(ref, "/work"+query("branch", branch)), nil)
}

// WorkPack returns a git pack of what Work described.
func (c *Client) WorkPack(ctx context.Context, ref string, wanted WantedObjects) (io.ReadCloser, error) {
	return c.sendJSON(ctx, http.MethodPost, sandboxPath(ref, "/work/pack"), wanted)
}

// WorkLFS returns the content of an LFS file that Work listed.
func (c *Client) WorkLFS(ctx context.Context, ref, oid string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, sandboxPath(ref, "/work/lfs/"+segment(oid)), "", nil)
}

// Sync brings branches into a sandbox as host/*.
func (c *Client) Sync(ctx context.Context, ref string, sync Sync) (*Synced, error) {
	return fetch[Synced](ctx, c, http.MethodPost, sandboxPath(ref, "/sync"), sync)
}
