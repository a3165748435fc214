package service

import (
	"strings"
	"testing"
)

func FuzzAnImageHasOneNameWhichAdmitsIt(f *testing.F) {
	for _, seed := range []string{"postgres", "a./b", "../b", "acme/db:17", "A.test.:443/b/c:1", "localhost:5000/ab", "a.test/b/../c", "redis:7@sha256:" + strings.Repeat("a", 64), "[::1]:5000/ab"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		image, err := parseImage(text)
		if err != nil {
			return
		}
		if !parsePattern(text).matches(image) {
			t.Errorf("as a pattern it is %+v, which does not admit %+v", parsePattern(text), image)
		}
		// A host of one label, as in a./b, loses the dot that made it one.
		host, _, _ := strings.Cut(image.repository, "/")
		if again, err := parseImage(image.repository + image.version); err == nil && strings.ContainsAny(host, ".:") && again != image {
			t.Errorf("%+v is also %+v", image, again)
		}
	})
}
