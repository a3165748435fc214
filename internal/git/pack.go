package git

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// MaxPack bounds the objects that travel at once.
const MaxPack = 8 << 30

// Tolerated lists, in the form of git's fsck options, the harmless faults that
// old tools left in the history of many well-known repositories.
const Tolerated = "badDate=ignore,badDateOverflow=ignore,badEmail=ignore,badFilemode=ignore,badName=ignore,badTagName=ignore," +
	"badTimezone=ignore,missingEmail=ignore,missingNameBeforeEmail=ignore,missingSpaceBeforeDate=ignore," +
	"missingSpaceBeforeEmail=ignore,missingTaggerEntry=ignore,zeroPaddedDate=ignore,zeroPaddedFilemode=ignore"

// Range is the objects that Want reaches and Have does not.
type Range struct {
	Want, Have []string
	Shallow    []string // commits to treat as having no parents
}

// Input writes the range as git pack-objects --revs reads it. Without Shallow,
// git rev-list --stdin reads it too.
func (g Range) Input() string {
	var b strings.Builder
	for _, id := range g.Shallow {
		b.WriteString("--shallow " + id + "\n")
	}
	b.WriteString(terminated(g.Want, "\n"))
	for _, id := range g.Have {
		b.WriteString("^" + id + "\n")
	}
	return b.String()
}

// Present returns those of ids that the repository holds.
func (r Repo) Present(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	// A partial clone would ask its remote for each one that it lacks.
	out, err := r.WithEnv("GIT_NO_LAZY_FETCH=1").Feed(ctx, terminated(ids, "\n"), "cat-file", "--batch-check=%(objectname)", "--buffer")
	var present []string
	for _, line := range records(out, '\n') {
		if IsID(line) {
			present = append(present, line)
		}
	}
	return present, err
}

// Pack writes a range as a pack, for a reader that holds all that Have reaches.
// Have may name objects that this repository lacks.
func (r Repo) Pack(ctx context.Context, objects Range, to io.Writer) (err error) {
	if objects.Have, err = r.Present(ctx, objects.Have); err != nil {
		return err
	}
	return r.Run(ctx, Command{
		Args:   []string{"pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet"},
		Stdin:  strings.NewReader(objects.Input()),
		Stdout: LimitWriter(to, MaxPack, "the repo's history and changes"),
	})
}

// Unpack adds a pack to the repository, if its objects are well formed and all
// that they refer to is present. It changes no ref.
func (r Repo) Unpack(ctx context.Context, pack io.Reader) error {
	return r.Run(ctx, Command{
		Args:  []string{"index-pack", "--stdin", "--fix-thin", "--strict=" + Tolerated, fmt.Sprintf("--max-input-size=%d", int64(MaxPack))},
		Stdin: pack,
	})
}

// Send copies a range from r to another repository.
func (r Repo) Send(ctx context.Context, objects Range, to Repo) error {
	return Pipe(
		func(w io.Writer) error { return r.Pack(ctx, objects, w) },
		func(pack io.Reader) error { return to.Unpack(ctx, pack) })
}
