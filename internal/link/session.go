package link

// Calls about a session: a command that belongs to the agent, and so outlives any link.
// The agent answers them. It has one session at a time.
const (
	// BeginSession does to the last session what ReleaseSession would. Repeating it changes nothing.
	BeginSession Call[Session, None] = "begin-session"
	// FollowSession streams the standard output of a session with no terminal, from the offset that it
	// replies with: the one asked for, unless that is no longer kept. For any session, the end of its
	// standard error or of its terminal's output follows on the second lane, and then an Exit notice.
	FollowSession Call[Following, int64] = "follow-session"
	// JoinSession is [Exec] for a session's terminal, except that closing the stream only leaves it.
	// The first to join gets all the output. For a later one the program is made to draw its screen again.
	JoinSession Call[Joining, None] = "join-session"
	// CancelSession ends the session with that id, and all that it started. It can still be followed.
	CancelSession Call[string, None] = "cancel-session"
	// ReleaseSession forgets the session with that id, and kills it if it has not ended.
	ReleaseSession Call[string, None] = "release-session"
)

// ErrNoSession is the answer about a session that was never begun, or has been released.
const ErrNoSession RemoteError = "there is no such session"

// Session is a command, and the id by which it is found again.
type Session struct {
	ID      string  `json:"id"`
	Command Command `json:"command"`
	Stdin   []byte  `json:"stdin,omitempty"` // all of it; not for a command with a terminal
}

// Following names a session, and how much of its output has been read.
type Following struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset,omitempty"`
}

// Joining names a session, and the size that its terminal is to have.
type Joining struct {
	ID     string `json:"id"`
	Window Window `json:"window"`
}

// Recent lists the files under some folders of the user's home, the last changed first,
// up to a few thousand. All paths are relative to [Home]. The agent answers it.
const Recent Call[[]string, []string] = "recent"
