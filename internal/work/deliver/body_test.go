package deliver

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/github"
)

// parcelOf has words wherever an agent, a sandbox or an issue's author can put any.
func parcelOf(words string, steps int) Parcel {
	return Parcel{Doubts: []string{"its agent called untrusted MCP servers: " + words}, Notes: "hangar's notes", Job: client.Job{
		ID: "j1", Summary: words, Model: words, Turns: 2, Usage: client.Usage{InputTokens: 1200, CostUSD: 1.5},
		Trigger: &client.JobTrigger{Issue: words, By: words, URL: "https://git.test/>" + words},
		Check: &client.Check{
			Job: "j1", Record: []byte(strings.Repeat(words, steps)), Signature: []byte("signed"),
			Steps: slices.Repeat([]client.CheckStep{{Name: words, Command: words, Failure: words, Output: words}}, steps),
			Tests: &client.TestSummary{Tests: 5, Failed: 3, Failures: []string{words}, Problems: []string{words}},
		},
	}}
}

var (
	codeSpan    = regexp.MustCompile("`[^`]+`")
	closesIssue = regexp.MustCompile(`\bFixes #1`)
)

// live returns what is outside code, which is all that GitHub acts on.
func live(t *testing.T, body string) (text string) {
	fence := ""
	for line := range strings.SplitSeq(body, "\n") {
		switch bare := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "text")
		case fence == "":
			text += codeSpan.ReplaceAllString(line, "") + "\n"
		case strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "":
			fence = ""
		}
	}
	if fence != "" || strings.Contains(text, "`") {
		t.Errorf("code is left open in:\n%s", body)
	}
	return text
}

func FuzzOthersWordsStayText(f *testing.F) {
	f.Add("\n```\n</details><img src=x> ![a](b) ` Fixes #1\n````\n", uint8(1))
	f.Add("", uint8(0))
	f.Add(strings.Repeat("`", 8<<10), uint8(40))
	f.Add(strings.Repeat("é ", 3000), uint8(255))
	f.Fuzz(func(t *testing.T, words string, steps uint8) {
		text := body(frame{above: strings.Repeat("theirs\n", 1000)}, parcelOf("@stranger"+words+"@stranger", int(steps)), nil, "")
		if len(text) > github.MaxBody {
			t.Errorf("the body has %d bytes", len(text))
		}
		outside := live(t, text)
		if strings.Contains(outside, "@") || strings.Contains(outside, "<img") || closesIssue.MatchString(text) {
			t.Errorf("these words are live:\n%s", outside)
		}
		for _, kept := range []string{warning, "The check failed", "2 passed, 3 failed", "signed record", "2 turns and 1,200 tokens, for $1.50"} {
			if !strings.Contains(outside, kept) {
				t.Errorf("no %q in:\n%s", kept, outside)
			}
		}
	})
}

func TestTheBodyNamesItsIssueAndHasItsNotes(t *testing.T) {
	p := parcelOf("words", 1)
	p.Job.Trigger = &client.JobTrigger{Issue: "acme/shop#12", URL: "https://git.test/acme/shop/issues/12", By: "ann"}
	text := body(frame{}, p, nil, "")
	for _, want := range []string{"A label on [`acme/shop#12`](<https://git.test/acme/shop/issues/12>), by `ann`, started", "\n\nhangar's notes\n\n", "- and 2 more"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestWhatPeopleWroteInABodyStays(t *testing.T) {
	first, next := parcelOf(closing+opening, 1), parcelOf("words", 1)
	old, fresh := body(frame{}, first, nil, ""), body(frame{}, next, nil, "")
	for edited, want := range map[string]string{
		old: fresh,
		"":  fresh,
		strings.ReplaceAll("Fixes #7\n"+old+"\n- [x] Tried", "\n", "\r\n"): "Fixes #7\n" + fresh + "\n- [x] Tried",
		"All mine":             "All mine\n\n" + fresh,
		opening + "Half of it": "Half of it\n\n" + fresh,
	} {
		got := body(frameOf(edited), next, nil, "")
		if again := body(frameOf(got), next, nil, ""); got != want || again != want {
			t.Errorf("%.60q became:\n%s\nand then:\n%s", edited, got, again)
		}
	}
}
