package spec

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/hangar/hangar/internal/fault"
)

// checkRemote admits what git could take for a repo's address. Whoever fetches it
// decides which schemes and hosts its author may use.
func checkRemote(text string) error {
	if text == "" || text[0] == '-' || strings.ContainsFunc(text, unicode.IsControl) {
		return fault.Invalid.Errorf("%s is not a repo's address", quote(text)).Hint("Write it as in https://github.com/org/repo.")
	}
	// Everyone may read a spec, so the text is not repeated either.
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		authority, _, _ := strings.Cut(rest, "/")
		if user, _, has := strings.Cut(authority, "@"); has && strings.Contains(user, ":") {
			return fault.Invalid.Errorf("the address holds a password").Hint("Take it out, and store it with hangar cred add.")
		}
	}
	return nil
}

var notInRef = lazy(`^$|^[-/]|[/.]$|\.\.|//|@\{|[\x00-\x20\x7f~^:?*\[\\]`)

func checkRef(text string) error {
	if notInRef.MatchString(text) || checkLine(text) != nil {
		return fault.Invalid.Errorf("%s is not a branch, tag or commit", quote(text)).Hint("Write its name, such as main.")
	}
	return nil
}

func checkURL(text string) error {
	if !strings.HasPrefix(text, "https://") && !strings.HasPrefix(text, "http://") {
		return fault.Invalid.Errorf("%s is not a URL", quote(text)).Hint("Start it with https://.")
	}
	if parsed, err := url.Parse(text); err != nil || parsed.Hostname() == "" {
		return fault.Invalid.Errorf("%s is not a URL", quote(text)).Hint("Write it as in https://example.com/mcp.")
	}
	return checkRemote(text)
}
