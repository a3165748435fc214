package link

import (
	"context"
	"io"
)

// Furnish gives the user's home these files, as the user, and takes back those of the last call that
// are no longer among them. One that is as it was in that call is left alone, with any changes made
// to it since. It goes on past one that it can't write. The agent answers it.
const Furnish Call[[]File, None] = "furnish"

// File is one for [Furnish], which replaces it in one step and makes its folders.
type File struct {
	Path    string `json:"path"` // relative to Home
	Content []byte `json:"content,omitempty"`
	Mode    uint32 `json:"mode,omitempty"` // 0 is 0644
	// Merge: Content is a JSON object, which is laid over one that is there, member by member at every depth.
	Merge bool `json:"merge,omitempty"`
	// Target makes it a symbolic link, unless something is there already.
	Target string `json:"target,omitempty"`
}

// Unpack writes the tar that follows into a folder, as the user. The agent answers it, with a stream like that of [Exec].
// It does what `hangar-agent tar -x` does without starting a program, which in gVisor is a tenth of a sandbox's start.
const Unpack Call[string, None] = "unpack"

// Unpack makes that call. If the status is not 0, complaint has been told why.
func (c *Conn) Unpack(ctx context.Context, dir string, tar io.Reader, complaint io.Writer) (Exit, error) {
	return run(ctx, c, Unpack, dir, tar, complaint, nil)
}

// RemoveEntry is the type of a tar entry at which [Unpack] removes
// the path, all under it, and any folders above it that this leaves empty.
const RemoveEntry byte = 'R'
