// Package image turns the name of an image into a sandbox's root: it pulls the
// image, or makes one from the host, and adds hangar's layer.
//
// All is kept on disk, as blobs named by their digests and small records that
// point at manifests. A record is written only after all that it leads to, so a
// kill leaves nothing half done, and a warm Resolve reads a few small files.
package image

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

// Host names the root that shows the server's own /usr.
const Host = "host"

// layerVersion changes whenever the same inputs would give a different layer.
const layerVersion = "1"

// Options configure a Store.
type Options struct {
	// Dir holds the cache. It is made on demand.
	Dir string
	// Agent is the path of hangar-agent, built for Linux.
	Agent string
	// Mirrors maps a registry to the host, with an optional path, that is asked in its place.
	Mirrors map[string]string
	// PlainRegistry is the host of one that an admin says has no TLS.
	PlainRegistry string
	// ExtraCABundle is a PEM file of authorities that sandboxes and pulls also trust, or "".
	ExtraCABundle string
	// Path is the server's PATH.
	Path string
	// Dial connects to the registries of untrusted names, and refuses addresses
	// that those may not reach. If nil, such names work only through a mirror.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// MayGrow is asked before a pull, and refuses while there is no room for more. If nil, there always is.
	MayGrow func(context.Context) error
}

// Image is what a sandbox starts from.
type Image struct {
	Root provider.Root
	// Env is NAME=value: the image's own variables, and what its user and the CA bundle need.
	Env []string
	// Pinned resolves to the same base image later, wherever a tag has moved.
	// For the host and for files it is the name as given.
	Pinned string
	// Digest identifies Root.Image, hangar's layer included.
	Digest string
	// Identity names the base and the steps' layers, and outlives an upgrade of
	// the agent. On the host it also changes with the folders of the PATH.
	Identity string
}

// Store is safe for concurrent use.
type Store struct {
	options Options
	cache   cache
	mirrors map[string]string
	extraCA []byte // PEM
	// authorities stands for extraCA in keys.
	authorities string
	roots       func() *x509.CertPool
	host        string // the root of the machine's file system
}

// New checks the mirrors and reads the CA bundle. Its errors name the setting at fault.
func New(options Options) (*Store, error) {
	if options.Dir == "" {
		return nil, errors.New("the image store needs a folder")
	}
	s := &Store{options: options, cache: cache(options.Dir), host: "/"}
	var err error
	if s.mirrors, err = parseMirrors(options.Mirrors); err != nil {
		return nil, fault.Invalid.Errorf("HANGAR_REGISTRY_MIRRORS: %w", err).Hint(`Write it as {"docker.io": "mirror.example.com:5000"}.`)
	}
	if s.extraCA, err = readCertificates(options.ExtraCABundle); err != nil {
		return nil, fault.Invalid.Errorf("HANGAR_EXTRA_CA_BUNDLE: %w", err).Hint("Name a file of PEM certificates. The default is SSL_CERT_FILE.")
	}
	s.roots, s.authorities = sync.OnceValue(s.loadRoots), digestOf(s.extraCA)
	return s, nil
}

// Resolve returns the image that ref names: [Host], "oci:PATH" or a registry
// reference. An untrusted ref, one that no admin wrote, cannot name a path, gets
// none of the server's credentials, and is fetched through Options.Dial.
func (s *Store) Resolve(ctx context.Context, ref string, trusted bool) (Image, error) {
	stack, err := s.Base(ctx, ref, trusted)
	if err != nil {
		return Image{}, err
	}
	return s.Finish(ctx, stack)
}

// Roots returns the authorities that the server trusts for what it downloads.
func (s *Store) Roots() *x509.CertPool { return s.roots() }

// MayGrow is [Options.MayGrow], for those who are about to make a layer.
func (s *Store) MayGrow(ctx context.Context) error {
	if s.options.MayGrow == nil {
		return nil
	}
	return s.options.MayGrow(ctx)
}

// stamp changes when a file does, and costs no read.
func stamp(info os.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}
