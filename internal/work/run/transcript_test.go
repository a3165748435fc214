package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// kept is what a store would have of a run of pi, whose usage is a sum over its lines.
type kept struct {
	record record
	texts  []string
}

func (k *kept) transcript() *transcript {
	h, _ := harness.Named("pi")
	unmasked := func() mask { return func(text string) string { return text } }
	return newTranscript(h.Reader(), k.record.Offset, unmasked, func(edit func(*record) []client.AgentEvent) error {
		for _, event := range edit(&k.record) {
			k.texts = append(k.texts, event.Text)
		}
		return nil
	})
}

func says(text string) string {
	return fmt.Sprintf(`{"type":"message_end","message":{"role":"assistant","content":%q,"usage":{"output":1}}}`+"\n", text)
}

func TestEventsAreStoredOnceHoweverOutputIsCutAndServersDie(t *testing.T) {
	output := `{"type":"session","id":"c1"}` + "\n" + says("a") + "noise\r\n" + says("b") + says("b") + `{"type":"agent_settled"}`
	rapid.Check(t, func(t *rapid.T) {
		var k kept
		read := func(text string) *transcript {
			script := k.transcript()
			for piece := range slices.Chunk([]byte(text), rapid.IntRange(1, 200).Draw(t, "piece")) {
				_, _ = script.Write(piece)
			}
			return script
		}
		for _, death := range rapid.SliceOfN(rapid.IntRange(0, len(output)), 0, 4).Draw(t, "deaths") {
			read(output[:death])
		}
		last := read(output)
		_ = last.Close()
		got := fmt.Sprintf("%v %s %d %q", k.texts, k.record.Conversation, k.record.Usage.OutputTokens, last.ending(link.Exit{}, "", false).failure)
		if want := `[a b b] c1 3 ""`; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestWhatIsPastALimitIsLeftOutWithAWord(t *testing.T) {
	var k kept
	script := k.transcript()
	_, _ = script.Write([]byte(says(strings.Repeat("x", maxLine)) + says("next")))
	k.record.EventBytes = maxEventBytes + 1
	_, _ = script.Write([]byte(says("unheard") + `{"type":"tool_execution_start","toolName":"mcp__web__get"}` + "\n"))
	want := []string{
		"a message of over 8 MiB was left out", "next",
		"this run has over 64 MiB of events, so the rest are left out", "the MCP server web is untrusted, so this run is marked",
	}
	if !slices.Equal(k.texts, want) || k.record.Answer != "unheard" {
		t.Errorf("got %.100q, and the answer %.100q", k.texts, k.record.Answer)
	}
}

func TestACumulativeCountIsMadeOneTurns(t *testing.T) {
	for total, want := range map[int64]int64{130: 30, 40: 40} { // the second was begun again
		stored := record{Earlier: client.Usage{InputTokens: 100}}
		stored.count(harness.Outcome{Usage: client.Usage{InputTokens: total}, Cumulative: true})
		if stored.Usage.InputTokens != want || stored.Total.InputTokens != total {
			t.Errorf("a total of %d gave %+v", total, stored)
		}
	}
}

func TestAForgedCostCannotKeepARunFromBeingStored(t *testing.T) {
	var k kept
	_, _ = k.transcript().Write([]byte(strings.Repeat(strings.Replace(says("a"), `"output":1`, `"cost":{"total":1e308}`, 1), 2)))
	if _, err := json.Marshal(k.record); err != nil || len(k.texts) != 2 {
		t.Errorf("%v, with the events %q", err, k.texts)
	}
}
