package image

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/hangar/hangar/internal/fault"
)

// Push puts an image under tags of one repository, which an admin named, with the server's Docker credentials.
func (s *Store) Push(ctx context.Context, image v1.Image, tags ...name.Tag) error {
	client := s.newTransport(true)
	defer client.CloseIdleConnections()
	for _, tag := range tags {
		err := remote.Write(tag, image, signedIn(ctx, client)...)
		if err == nil {
			continue
		}
		registry := tag.RegistryStr()
		refusal, refused := errors.AsType[*transport.Error](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !refused:
			return fault.Failed.Errorf("cannot push to %s: %w", registry, err).
				Hint("Check HANGAR_REGISTRY and the server's network. A registry with no TLS needs HANGAR_REGISTRY_PLAIN_HTTP=true.")
		case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
			return fault.Blocked.Errorf("%s denied the push to %s", registry, tag.RepositoryStr()).Hint("Run `docker login %s` as the server's user.", registry)
		default:
			return fault.Failed.Errorf("%s refused %s: it answers %d %s", registry, tag, refusal.StatusCode, http.StatusText(refusal.StatusCode)).
				Hint("Check HANGAR_IMAGE_PREFIX. Some registries need a repository to be made first.")
		}
	}
	return nil
}

// Withdraw deletes an image that was pushed under one tag. A registry that allows no deletion keeps it, which is no error.
func (s *Store) Withdraw(ctx context.Context, tag name.Tag, digest v1.Hash) error {
	client := s.newTransport(true)
	defer client.CloseIdleConnections()
	// Some registries keep what has a tag, and others delete only by digest.
	for _, ref := range []name.Reference{tag, tag.Digest(digest.String())} {
		err := remote.Delete(ref, signedIn(ctx, client)...)
		if refusal, refused := errors.AsType[*transport.Error](err); err != nil && (!refused || refusal.Temporary()) {
			return fault.Failed.Errorf("cannot delete from %s: %w", tag.RegistryStr(), err).Hint("Check HANGAR_REGISTRY and the server's network.")
		}
	}
	return nil
}

func signedIn(ctx context.Context, client http.RoundTripper) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithTransport(client), remote.WithRetryBackoff(retries),
		remote.WithUserAgent("hangar"), remote.WithAuthFromKeychain(authn.DefaultKeychain),
	}
}
