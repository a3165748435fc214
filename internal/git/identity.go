package git

import "strings"

var defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

// DefaultPort is that of a URL that names none.
func DefaultPort(scheme string) string { return defaultPorts[scheme] }

// Site is the host and, unless it is the scheme's usual one, the port.
func (u URL) Site() string {
	if u.Port == defaultPorts[u.Scheme] {
		u.Port = ""
	}
	return u.Authority()
}

// Over returns an ssh URL as the https URL of the same path at site, if that is on its host. Any other stays as it is.
func (u URL) Over(site string) URL {
	at, err := ParseURL("https://" + site + "/repo")
	if u.Scheme != "ssh" || err != nil || at.Host != u.Host {
		return u
	}
	at.Path = "/" + strings.TrimPrefix(u.Path, "/")
	return at
}

// OverHTTPS is Over for the usual port.
func (u URL) OverHTTPS() URL { return u.Over(URL{Host: u.Host}.Authority()) }

// Identity is one name for all spellings of a remote, and is its own identity.
// It is for comparing, and may not be an address that answers.
//
// Where two URLs could well be two repos, they stay apart: plain http, which
// anyone on the way can answer; another port; and a path in a user's home.
func (u URL) Identity() string {
	if u.Port == defaultPorts[u.Scheme] {
		u.Port = ""
	}
	onGitHub := u.Host == "github.com"
	if onGitHub {
		u.Path = strings.ToLower(u.Path)
	}
	if bare := strings.TrimRight(strings.TrimSuffix(u.Path, ".git"), "/"); bare != "" && !strings.HasSuffix(bare, ".git") {
		u.Path = bare
	}
	inHome := !strings.HasPrefix(u.Path, "/") || strings.HasPrefix(u.Path, "/~/")
	if inHome && u.User != "" && u.User != "git" && !onGitHub {
		return u.String()
	}
	u.User, u.Path = "", "/"+strings.TrimPrefix(u.Path, "/")
	if u.Scheme == "ssh" && u.Port == "" {
		u.Scheme = "https"
	}
	return u.String()
}
