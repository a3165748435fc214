//go:build linux

package guest_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/link"
)

func (r *rig) begin(id, script, stdin string) {
	r.Helper()
	_, err := link.BeginSession.Do(r.Context(), r.conn, link.Session{ID: id, Command: link.Command{Script: script}, Stdin: []byte(stdin)})
	r.must(err)
}

// follow returns the offset at which the output began.
func (r *rig) follow(id string, offset int64) (int64, result) {
	r.Helper()
	from, stream, err := link.FollowSession.Open(r.Context(), r.conn, link.Following{ID: id, Offset: offset})
	r.must(err)
	var stdout, stderr strings.Builder
	exit, err := link.Wait(stream, &stdout, &stderr)
	r.must(err)
	return from, result{exit, stdout.String(), stderr.String()}
}

func TestASessionOutlivesItsLinkAndIsBegunOnce(t *testing.T) {
	r := newRig(t)
	script := "cat; echo ran >>ran; " + untilGo + "; echo later; echo why >&2; exit 3"
	r.begin("one", script, "input\n")
	_, stream, err := link.FollowSession.Open(r.Context(), r.conn, link.Following{ID: "one"})
	r.must(err)
	_, err = io.ReadFull(stream, make([]byte, len("input\n")))
	r.must(err)
	r.must(r.conn.Close())
	r.write("go", "")

	r.conn = r.connect(2, nil)
	r.begin("one", script, "input\n")
	_, got := r.follow("one", 2)
	r.equal(got, result{link.Exit{Code: 3}, "put\nlater\n", "why\n"})
	r.equal(r.read("ran"), "ran")

	_, err = link.ReleaseSession.Do(r.Context(), r.conn, "one")
	r.must(err)
	_, _, err = link.FollowSession.Open(r.Context(), r.conn, link.Following{ID: "one"})
	r.equal(errors.Is(err, link.ErrNoSession), true)
}

func TestASessionLosesNoOutputThatIsUnreadAndKeepsLittleThatIsRead(t *testing.T) {
	const size = 40 << 20
	r := newRig(t)
	r.begin("flood", "head -c 40M /dev/zero; yes 'a secret' | head -c 1M >&2", "")
	from, got := r.follow("flood", 0)
	r.equal(from, int64(0))
	r.equal(len(got.stdout), size)
	r.equal(len(got.stderr) <= 8<<10 && (strings.HasPrefix(got.stderr, "a ") || strings.HasPrefix(got.stderr, "secret")), true)
	from, got = r.follow("flood", 0)
	r.equal(from, int64(8<<20))
	r.equal(int(from)+len(got.stdout), size)
}

func TestASessionEndsWithAllThatItStarted(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"cancelled": func(r *rig) {
			_, err := link.CancelSession.Do(r.Context(), r.conn, "one")
			r.must(err)
			_, got := r.follow("one", 0)
			r.equal(got.Code, 143)
		},
		"replaced": func(r *rig) { r.begin("two", "true", "") },
		"restored": func(r *rig) { r.configure(link.Config{Instance: "another"}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.begin("one", "(setsid sh -c 'echo $$ >pid; exec sleep 600' &); sleep 600", "")
			pid := r.read("pid")
			r.configure(link.Config{})
			r.equal(r.alive(pid), true)
			end(r)
			r.equal(r.alive(pid), false)
		})
	}
}

func TestASessionThatCannotStartSaysWhy(t *testing.T) {
	r := newRig(t)
	_, err := link.BeginSession.Do(r.Context(), r.conn, link.Session{ID: "one", Command: link.Command{Args: []string{"nosuch"}}})
	r.must(err)
	_, got := r.follow("one", 0)
	r.equal(got, result{link.Exit{Code: 127}, "", "nosuch: command not found\n"})
}
