package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/progress"
)

// tagLifetime is how long a tag is taken to mean what it last did.
const tagLifetime = 24 * time.Hour

// retries are few and quick, since someone is waiting.
var retries = remote.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Steps: 3}

var errUnreachable = errors.New("cannot reach the registry")

// parseMirrors spells each registry as parsed references do, so that docker.io matches.
func parseMirrors(mirrors map[string]string) (map[string]string, error) {
	parsed := map[string]string{}
	for from, to := range mirrors {
		registry, err := name.NewRegistry(from, name.StrictValidation)
		if err != nil {
			return nil, fmt.Errorf("%q is not a registry's host name", from)
		}
		mirror := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(to, "https://"), "http://"), "/")
		if _, err := name.NewRepository(mirror+"/library/image", name.StrictValidation); err != nil {
			return nil, fmt.Errorf("%q is not a mirror's address", to)
		}
		parsed[registry.RegistryStr()] = mirror
	}
	return parsed, nil
}

func parseReference(text string) (name.Reference, error) {
	ref, err := name.ParseReference(text)
	if err != nil {
		return nil, fault.Invalid.Errorf("%.200q is not the name of an image", text).
			Hint("Write it as in debian:13 or ghcr.io/owner/name:tag, in lower case, or use host or oci:PATH.")
	}
	return ref, nil
}

// registryKey covers trusted: what the server's credentials fetched is not for untrusted names to find.
func registryKey(ref name.Reference, trusted bool) string {
	return fmt.Sprintln("registry", ref.Name(), platform, trusted)
}

// fromRegistry returns the image and a reference to it by digest. With hurried, a tag
// that is due to be looked up again keeps its meaning while that is done in the background.
func (s *Store) fromRegistry(ctx context.Context, text string, trusted, hurried bool) (*stored, string, error) {
	ref, err := parseReference(text)
	if err != nil {
		return nil, "", err
	}
	key := func(ref name.Reference) string { return registryKey(ref, trusted) }
	lifetime := tagLifetime
	if _, pinned := ref.(name.Digest); pinned {
		lifetime = forever
	}
	lookUp := func(ctx context.Context) (v1.Hash, error) {
		var digest v1.Hash
		err := s.MayGrow(ctx)
		full := err != nil
		if !full {
			digest, err = s.pull(ctx, text, ref, trusted)
		}
		if full || errors.Is(err, errUnreachable) {
			if last := s.cache.find(key(ref), forever); last != nil {
				digest, err = last.digest, nil
			}
		}
		if err != nil {
			return v1.Hash{}, err
		}
		return digest, s.cache.remember(key(ref.Context().Digest(digest.String())), digest)
	}
	image, err := s.cache.get(ctx, key(ref), lifetime, func() (v1.Hash, error) {
		if last := s.cache.find(key(ref), forever); hurried && last != nil {
			go s.renew(key(ref), lookUp)
			return last.digest, nil
		}
		return lookUp(ctx)
	})
	if err != nil {
		return nil, "", fmt.Errorf("image %s: %w", text, err)
	}
	pinned := ref.Context().Digest(image.digest.String())
	touch(s.cache.keyed(recordsFolder, key(pinned)))
	return image, pinned.Name(), nil
}

// renew replaces key's record. If that fails or is cut off, the old image serves for another day.
func (s *Store) renew(key string, lookUp func(context.Context) (v1.Hash, error)) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	_, _ = s.cache.get(ctx, key, 0, func() (v1.Hash, error) { return lookUp(ctx) })
}

func (s *Store) pull(ctx context.Context, text string, ref name.Reference, trusted bool) (digest v1.Hash, err error) {
	activity := "pulling " + text
	progress.Report(ctx, progress.Update{Detail: activity})
	err = s.visitRegistry(ctx, ref, trusted, func(image v1.Image) (err error) {
		digest, err = s.cache.copyIn(ctx, activity, image)
		return err
	})
	return digest, err
}

// visitRegistry calls use with an image whose blobs are fetched as they are read.
func (s *Store) visitRegistry(ctx context.Context, ref name.Reference, trusted bool, use func(v1.Image) error) (err error) {
	mirror, mirrored := s.mirrors[ref.Context().RegistryStr()]
	if mirrored {
		if ref, err = name.ParseReference(mirror + strings.TrimPrefix(ref.Name(), ref.Context().RegistryStr())); err != nil {
			return err
		}
	}
	if !trusted && !mirrored && s.options.Dial == nil {
		return fault.Blocked.Errorf("only an admin's environment may pull from %s", ref.Context().RegistryStr()).
			Hint("Ask an admin to add it to HANGAR_REGISTRY_MIRRORS.")
	}
	client := s.newTransport(trusted || mirrored)
	defer client.CloseIdleConnections()
	options := []remote.Option{remote.WithContext(ctx), remote.WithTransport(client), remote.WithRetryBackoff(retries), remote.WithUserAgent("hangar")}
	if trusted {
		// The keychain goes by the host that is asked, so a mirror never gets its origin's credential.
		options = append(options, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	image, err := fetch(ref, options)
	if err == nil {
		err = use(image)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return explain(err, ref.Context().RegistryStr())
}

func fetch(ref name.Reference, options []remote.Option) (v1.Image, error) {
	found, err := remote.Get(ref, options...)
	if err != nil {
		return nil, err
	}
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	return choose(index, 0)
}

// explain puts a failed pull in hangar's words, and never a registry's, which are untrusted.
func explain(err error, registry string) error {
	const mirrorHint = "Check the network, or name a mirror in HANGAR_REGISTRY_MIRRORS. The host environment needs no image."
	if _, explained := errors.AsType[*fault.Error](err); explained || err == nil {
		return err
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		switch status := refusal.StatusCode; status {
		case http.StatusNotFound:
			return fault.NotFound.Errorf("%s does not have it", registry).Hint("Check the image's name and tag.")
		case http.StatusUnauthorized, http.StatusForbidden:
			return fault.Blocked.Errorf("%s denied access, or does not have it", registry).
				Hint("Check the image's name. If it is private, run `docker login %s` as the server's user.", registry)
		default:
			return fault.Failed.Errorf("%w %s: it answers %d %s", errUnreachable, registry, status, http.StatusText(status)).Hint(mirrorHint)
		}
	}
	if cause, ok := errors.AsType[*networkError](err); ok {
		return fault.Failed.Errorf("%w %s: %w", errUnreachable, registry, cause).Hint(mirrorHint)
	}
	return err
}
