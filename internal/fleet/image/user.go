package image

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hangar/hangar/internal/link"
)

var standardPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// addedPath comes after the image's own PATH, so that it shadows nothing.
var addedPath = []string{path.Dir(link.AgentPath), link.Home + "/.local/bin", link.Home + "/go/bin"}

// addUser puts the sandbox's user in place of any other with its name or number, and returns its shell.
func (l *layer) addUser() string {
	shell := "/bin/sh"
	if shells := []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}; slices.ContainsFunc(shells, l.has) {
		shell = shells[slices.IndexFunc(shells, l.has)]
	}
	passwd := string(l.read("/etc/passwd"))
	if passwd == "" {
		passwd = "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
	}
	group := string(l.read("/etc/group"))
	if group == "" {
		group = "root:x:0:\nnogroup:x:65534:\n"
	}
	l.file("/etc/passwd", 0o644, fmt.Appendf(withoutUser(passwd), "%s:x:%d:%[2]d::%s:%s\n", link.User, link.UID, link.Home, shell))
	l.file("/etc/group", 0o644, fmt.Appendf(withoutUser(group), "%s:x:%d:\n", link.User, link.UID))
	return shell
}

// withoutUser takes the text of passwd or group, whose third fields are both the number.
func withoutUser(table string) []byte {
	var kept []byte
	for line := range strings.Lines(table) {
		line = strings.TrimSuffix(line, "\n")
		fields := strings.Split(line, ":")
		if fields[0] != link.User && (len(fields) < 3 || fields[2] != strconv.Itoa(link.UID)) {
			kept = append(kept, line+"\n"...)
		}
	}
	return kept
}

// userEnv returns the image's variables with those of the sandbox's user, and then more.
func userEnv(image []string, shell string, more []string) []string {
	ours := []string{
		"PATH=" + joinPath(pathOf(image), addedPath),
		"HOME=" + link.Home, "USER=" + link.User, "LOGNAME=" + link.User, "SHELL=" + shell,
	}
	if lookup(image, "LANG") == "" {
		ours = append(ours, "LANG=C.UTF-8")
	}
	ours = append(ours, more...)
	kept := slices.DeleteFunc(slices.Clone(image), func(variable string) bool {
		name, _, ok := strings.Cut(variable, "=")
		return !ok || name == "" || strings.ContainsRune(variable, 0) || lookup(ours, name) != ""
	})
	return append(kept, ours...)
}

func pathOf(env []string) []string {
	if own := lookup(env, "PATH"); own != "" {
		return strings.Split(own, ":")
	}
	return standardPath
}

func lookup(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// joinPath makes a PATH in which each folder keeps its first place.
func joinPath(lists ...[]string) string {
	seen := map[string]bool{}
	return strings.Join(slices.DeleteFunc(slices.Concat(lists...), func(folder string) bool {
		repeated := seen[folder]
		seen[folder] = true
		return repeated
	}), ":")
}
