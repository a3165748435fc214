package git_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/git"
)

var move = git.NoCommit + " " + strings.Repeat("a", 40) + " refs/heads/hangar/x"

func TestAPushThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "00", "0001", "0003", "+004", "ffff", git.Packet(move),
		git.Packet(move+"/../../main") + git.Flush,
		git.Packet(move+" refs/heads/main") + git.Flush,
		git.Packet(move+"\n"+move) + git.Flush,
		git.Packet(move) + git.Packet(move) + git.Flush,
		git.Packet("push-cert\x00 report-status") + git.Packet(move) + git.Flush,
	} {
		if push, err := git.ReadPush(strings.NewReader(text)); err == nil {
			t.Errorf("%q was read as %v", text, push)
		}
	}
}

func FuzzAPushIsPassedOnAsItWasRead(f *testing.F) {
	f.Add(git.Packet("shallow "+strings.Repeat("b", 40)+"\n") + git.Packet(move+"\x00 report-status push-options agent=x") + git.Packet(move+"y\n") + git.Flush + "PACK")
	f.Fuzz(func(t *testing.T, text string) {
		push, err := git.ReadPush(strings.NewReader(text))
		if err != nil {
			return
		}
		rest := strings.NewReader(push.String())
		again, err := git.ReadPush(rest)
		if err != nil || rest.Len() > 0 || !slices.Equal(again.Moves, push.Moves) || !slices.Equal(again.Shallow, push.Shallow) || again.Asks("push-options") {
			t.Errorf("%v became %v, %v", push, again, err)
		}
	})
}
