package plain_test

import (
	"testing"
	"time"

	"github.com/hangar/hangar/internal/plain"
)

func TestATermThatHasJustBegunReadsAsItWasSet(t *testing.T) {
	for offset, want := range map[time.Duration]string{
		30 * time.Second: "in a moment", -time.Second: "just now", -5 * time.Minute: "5 min ago",
		30 * time.Minute: "in 30 min", time.Hour: "in 1 h", 4 * time.Hour: "in 4 h", 30 * 24 * time.Hour: "in 30 days",
	} {
		if got := plain.When(time.Now().Add(offset - time.Second)); got != want {
			t.Errorf("%v reads as %q, not %q", offset, got, want)
		}
	}
}
