package link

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

// RemoveEntry is the type of a tar entry at which `hangar-agent tar -x` removes
// the path, all under it, and any folders above it that this leaves empty.
const RemoveEntry byte = 'R'
