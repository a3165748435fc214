package guest

import (
	"context"
	"fmt"

	"github.com/hangar/hangar/internal/guest/archive"
	"github.com/hangar/hangar/internal/link"
)

func (a *Agent) unpack(_ context.Context, dir string, accept func(link.None) *link.Stream) error {
	stream := accept(link.None{})
	return conclude(stream, a.options.User.Do(func() error { return archive.Unpack(stream, dir) }))
}

// conclude ends a stream as a command's does: with status 0, or with the failure's words and status 1.
func conclude(stream *link.Stream, failure error) error {
	var exit link.Exit
	if failure != nil {
		fmt.Fprint(stream, failure)
		exit.Code = 1
	}
	return stream.Notify(link.Notice{Exit: &exit})
}
