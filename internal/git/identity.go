package git

import "strings"

var defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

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
