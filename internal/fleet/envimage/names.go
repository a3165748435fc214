package envimage

import (
	"fmt"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/hangar/hangar/internal/fault"
)

// repositoryOf wants the registry's host spelt out, so that nothing reaches Docker Hub by a slip.
func repositoryOf(registry, prefix, environment string) (name.Repository, error) {
	host := strings.TrimPrefix(strings.TrimPrefix(registry, "https://"), "http://")
	text := path.Join(host, prefix+strings.ToLower(environment))
	repository, err := name.NewRepository(text, name.StrictValidation)
	if err != nil {
		return repository, fault.Invalid.Errorf("%q is not the name of a repository in a registry", text).
			Hint("Clone the environment under a shorter, plainer name.")
	}
	return repository, nil
}

// CheckRegistry says whether text can be [Images.Registry].
func CheckRegistry(text string) error {
	if _, err := repositoryOf(text, "", "any"); err != nil {
		return fmt.Errorf("%q is not a registry's host, with or without a path, such as ghcr.io/acme", text)
	}
	return nil
}

// CheckPrefix says whether text can be [Images.Prefix].
func CheckPrefix(text string) error {
	if _, err := repositoryOf("registry.test", text, "any"); err != nil || strings.Contains(text, "..") {
		return fmt.Errorf("%q is not the start of an image's name, in lower case, such as hangar- or team/", text)
	}
	return nil
}
