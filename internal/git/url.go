package git

import (
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

var (
	scpForm    = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[^@/:]+):([^:].*)$`)
	githubForm = regexp.MustCompile(`^(?:github\.com/)?([A-Za-z0-9][A-Za-z0-9-]*/[A-Za-z0-9_.-]*[A-Za-z0-9_-])$`)
	plainName  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.+-]*$`)
)

// URL is the address of a repository on another machine.
type URL struct {
	Scheme     string // https, http or ssh
	User       string // ssh's
	Host, Port string
	// Path starts with a slash, unless the URL has the form host:path.
	Path string
	// Credential was embedded in an https URL. String leaves it out, name and
	// all, since a name alone is often a token.
	Credential *url.Userinfo `json:"-"`
}

// ParseURL reads an https, http or ssh URL, user@host:path, or owner/name on
// GitHub. Its errors never repeat the text, which may hold a password.
func ParseURL(text string) (URL, error) {
	invalid := fault.Invalid.Errorf("the repo is not a valid git URL").Hint("Use https://HOST/PATH, USER@HOST:PATH, or OWNER/NAME for GitHub.")
	var u URL
	if match := githubForm.FindStringSubmatch(text); match != nil {
		u = URL{Scheme: "https", Host: "github.com", Path: "/" + match[1]}
	} else if strings.Contains(text, "://") {
		parsed, err := url.Parse(text)
		if err != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
			return URL{}, invalid
		}
		u = URL{Scheme: strings.TrimPrefix(parsed.Scheme, "git+"), Host: parsed.Hostname(), Port: parsed.Port(), Path: parsed.Path}
		switch u.Scheme {
		case "ssh":
			u.User = parsed.User.Username()
		case "https", "http":
			u.Credential = parsed.User
		default:
			return URL{}, fault.Invalid.Errorf("hangar does not fetch %s:// URLs", u.Scheme).Hint("Use the repo's https or ssh URL, or clone it and name the folder.")
		}
	} else if match := scpForm.FindStringSubmatch(text); match != nil {
		u = URL{Scheme: "ssh", User: match[1], Host: strings.Trim(match[2], "[]"), Path: match[3]}
	}
	u.Host, u.Path = strings.ToLower(u.Host), strings.TrimRight(u.Path, "/")
	addr, err := netip.ParseAddr(u.Host)
	if !plainName.MatchString(u.Host) && (err != nil || addr.Zone() != "") || u.User != "" && !plainName.MatchString(u.User) ||
		u.Path == "" || u.Path[0] == '-' || plain.Line(u.Path) != u.Path || len(text) > 4096 {
		return URL{}, invalid
	}
	return u, nil
}

// IsNetwork reports whether git would take a remote's URL for another machine
// rather than for a path.
func IsNetwork(text string) bool {
	return !strings.HasPrefix(text, "file://") && (strings.Contains(text, "://") || scpForm.MatchString(text))
}

// Public returns a remote's URL without its credential, or "" if it is a path
// or is not valid.
func Public(text string) string {
	u, err := ParseURL(text)
	if err != nil || !IsNetwork(text) {
		return ""
	}
	return u.String()
}

// Authority is the host and, if the URL has one, the port.
func (u URL) Authority() string { return strings.TrimSuffix(net.JoinHostPort(u.Host, u.Port), ":") }

func (u URL) String() string {
	user := ""
	if u.User != "" {
		user = u.User + "@"
	}
	if !strings.HasPrefix(u.Path, "/") {
		return user + u.Authority() + ":" + u.Path
	}
	return u.Scheme + "://" + user + u.Authority() + (&url.URL{Path: u.Path}).EscapedPath()
}

// Name is the folder that a clone would get.
func (u URL) Name() string { return path.Base(strings.TrimSuffix(u.Path, ".git")) }

// IsRelative reports whether a submodule's URL starts from its parent's.
func IsRelative(text string) bool {
	return strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../")
}

// Join resolves a submodule's relative URL. It never leaves u's host.
func (u URL) Join(relative string) (URL, error) {
	u.Path = path.Join(u.Path, relative)
	return ParseURL(u.String())
}
