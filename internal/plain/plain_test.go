package plain

import "testing"

func TestTextCannotCommandATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"caf\u00e9\ta\n":              "caf\u00e9\ta\n",
		"\x1b[31mred\x1b[0m":          "red",
		"\x1b]0;title\aafter":         "after",
		"\x1b]52;c;unended\nnext":     "\nnext",
		"over\rwrite\b\u009b2J\u202e": "overwrite2J",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCutCountsCharacters(t *testing.T) {
	for limit, want := range map[int]string{0: "", 3: "éé…", 4: "éééé", 9: "éééé"} {
		if got := Cut("éééé", limit); got != want {
			t.Errorf("at %d: %q, want %q", limit, got, want)
		}
	}
}
