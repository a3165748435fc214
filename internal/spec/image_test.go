package spec

import (
	"strings"
	"testing"
)

func TestFilesClashAtAnyDepth(t *testing.T) {
	deep := strings.Repeat("a/", 1<<20) + "b" // too deep for a search that takes the square of that
	for _, c := range []struct{ beside, name, other string }{{"a", deep, "a"}, {"~/" + deep, "~/" + deep, deep}, {"/a", "", ""}, {"a/b", "", ""}} {
		name, other := clashingFiles(map[string]string{deep: "", "a.txt": "", "ab": "", c.beside: ""})
		if name != c.name || other != c.other {
			t.Errorf("beside %.20q, %.20q clashes with %.20q", c.beside, name, other)
		}
	}
}
