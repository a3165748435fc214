package service

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/image"
)

const dockerHub = "docker.io"

var dockerHubAliases = []string{name.DefaultRegistry, "registry-1.docker.io", "registry.hub.docker.com"}

// imageName is an image's name in the one spelling that patterns see.
type imageName struct {
	repository string // docker.io/library/postgres
	version    string // :17, or @sha256:… whatever tag stood beside that
}

func parseImage(text string) (imageName, error) {
	ref, err := name.ParseReference(text)
	if err != nil || text == image.Host || strings.HasPrefix(text, "oci:") || hasEmptyLabel(ref.Context().RegistryStr()) || !isPlainPath(ref.Context().RepositoryStr()) {
		return imageName{}, fault.Invalid.Errorf("%.200q is not the name of an image in a registry", text).
			Hint("Write it as docker pull takes it, in lower case, such as postgres:17.")
	}
	repository := ref.Context()
	return imageName{inRegistry(repository.RegistryStr(), repository.RepositoryStr()), strings.TrimPrefix(ref.Name(), repository.Name())}, nil
}

func hasEmptyLabel(host string) bool { return strings.Contains("."+host, "..") }

// isPlainPath refuses what a registry might take for another path, such as a/../b.
func isPlainPath(text string) bool { return path.Clean("/"+text) == "/"+text }

func normalHost(host string) string {
	host, port, _ := strings.Cut(strings.ToLower(host), ":")
	if host = strings.TrimSuffix(host, "."); slices.Contains(dockerHubAliases, host) {
		host = dockerHub
	}
	if port == "" || strings.TrimLeft(port, "0") == "443" {
		return host
	}
	return host + ":" + port
}

func inRegistry(host, repository string) string {
	if host = normalHost(host); host == dockerHub && !strings.Contains(repository, "/") && !strings.Contains(repository, "**") {
		repository = "library/" + repository
	}
	return host + "/" + repository
}

// isUnder finds the prefix at any depth, since a mirror adds to an image's path.
func (n imageName) isUnder(registry, prefix string) bool {
	host, folder, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(registry, "https://"), "http://"), "/")
	return registry != "" && strings.HasPrefix(n.repository+"/", path.Join(normalHost(host), folder)+"/") ||
		prefix != "" && strings.Contains(n.repository, "/"+prefix)
}

// pattern is an imageName with wildcards. With no version it admits any.
type pattern struct {
	imageName
	namesRegistry bool // it spells out the registry's host, with no wildcard
}

// parsePattern fills in what is left out, as Docker does for a name. Only ** at
// the very start leaves the registry open.
func parsePattern(text string) (p pattern) {
	text, digest, pinned := strings.Cut(text, "@")
	if colon := strings.LastIndex(text, ":"); colon > strings.LastIndex(text, "/") {
		text, p.version = text[:colon], text[colon:]
	}
	if pinned {
		p.version = "@" + digest
	}
	switch host, rest, nested := strings.Cut(text, "/"); {
	case host == "**":
		p.repository = text
	case nested && (strings.ContainsAny(host, ".:") || host == "localhost"):
		p.repository, p.namesRegistry = inRegistry(host, rest), !strings.Contains(host, "*")
	default:
		p.repository = inRegistry(dockerHub, text)
	}
	return p
}

func (p pattern) matches(image imageName) bool {
	return glob(p.repository, image.repository) && (p.version == "" || glob(p.version, image.version))
}

var wildcards = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]*`)

func glob(pattern, text string) bool {
	matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", text)
	return matched
}

// CheckPatterns says whether patterns can be [Rules.Images].
func CheckPatterns(patterns []string) error {
	for _, text := range patterns {
		// It must match something. Two digits fit wherever a wildcard may stand.
		_, err := parseImage(strings.ReplaceAll(text, "*", "00"))
		if err != nil {
			return fmt.Errorf("%q is not a pattern for images, such as postgres:17, acme/* or ghcr.io/acme/**", text)
		}
	}
	return nil
}
