package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/moby/client"

	"github.com/hangar/hangar/internal/fault"
)

// endpoint is where an engine listens.
type endpoint struct {
	address string
	certs   string // a folder with any of ca.pem, cert.pem and key.pem; "" for no TLS
}

// locate chooses as the docker command does: DOCKER_HOST, then DOCKER_CONTEXT,
// then the context of `docker context use`, and then the usual socket.
func locate(getenv func(string) string) (at endpoint, err error) {
	config := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(getenv("HOME"), ".docker"))
	if at.address = getenv("DOCKER_HOST"); at.address == "" {
		if at, err = currentContext(config, getenv("DOCKER_CONTEXT")); err != nil {
			return at, fault.Blocked.Errorf("the docker context can't be read: %w", err).
				Hint("Choose another with `docker context use`, or set DOCKER_HOST. %s", restart)
		}
	} else if getenv("DOCKER_TLS_VERIFY")+getenv("DOCKER_TLS")+getenv("DOCKER_CERT_PATH") != "" {
		at.certs = cmp.Or(getenv("DOCKER_CERT_PATH"), config)
	}
	switch scheme, _, _ := strings.Cut(at.address, "://"); scheme {
	case "unix":
		at.certs = ""
	case "tcp":
	default:
		return at, fault.Blocked.Errorf("hangar reaches Docker by unix:// or tcp://, and not by %q", at.address).
			Hint("Set DOCKER_HOST to one of those. For SSH, forward the socket first: ssh -NL /tmp/engine.sock:/var/run/docker.sock HOST. %s", restart)
	}
	return at, nil
}

func currentContext(config, name string) (endpoint, error) {
	if name == "" {
		var settings struct{ CurrentContext string }
		if err := readJSON(filepath.Join(config, "config.json"), &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return endpoint{}, err
		}
		name = settings.CurrentContext
	}
	if name == "" || name == "default" {
		return endpoint{address: client.DefaultDockerHost}, nil
	}
	folder := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(config, "contexts", "meta", folder, "meta.json"), &meta); err != nil {
		return endpoint{}, fmt.Errorf("%s: %w", name, err)
	}
	return endpoint{meta.Endpoints.Docker.Host, ifPresent(config, "contexts", "tls", folder, "docker")}, nil
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ifPresent joins a path, and returns "" if nothing is there.
func ifPresent(elements ...string) string {
	path := filepath.Join(elements...)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

// open contacts nothing. With TLS the engine's certificate is always verified.
func (at endpoint) open() (*client.Client, error) {
	options := []client.Opt{client.WithHost(at.address)}
	if at.certs != "" {
		options = append(options, client.WithTLSClientConfig(ifPresent(at.certs, "ca.pem"), ifPresent(at.certs, "cert.pem"), ifPresent(at.certs, "key.pem")))
	}
	api, err := client.New(options...)
	if err != nil {
		return nil, fault.Blocked.Errorf("the settings for Docker at %s are wrong: %w", at.address, err).
			Hint("Correct DOCKER_HOST and DOCKER_CERT_PATH. %s", restart)
	}
	return api, nil
}
