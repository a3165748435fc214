package local

import (
	"context"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

var _ provider.PackMounter = (*Provider)(nil)

// packMount is read-only, and so gets no overlay.
func packMount(pack provider.Pack) specs.Mount {
	return specs.Mount{Source: "pack-" + pack.Name + ".erofs", Destination: path.Join(link.PackFolder, pack.Name), Type: "erofs", Options: []string{"ro"}}
}

func packDisk(pack provider.Pack) (disk, error) {
	digest, err := pack.Layer.Digest()
	mount := packMount(pack)
	return erofs(digest, mount.Source, mount.Destination, func() ([]v1.Layer, error) { return []v1.Layer{pack.Layer}, nil }), err
}

// PreparePack implements [provider.PackMounter].
func (p *Provider) PreparePack(ctx context.Context, pack provider.Pack) error {
	d, err := packDisk(pack)
	if err != nil {
		return err
	}
	return p.roots.use(ctx, d, func(string) error { return nil })
}

// HoldsPack implements [provider.PackMounter].
func (p *Provider) HoldsPack(pack provider.Pack) bool {
	d, err := packDisk(pack)
	if err == nil {
		_, err = os.Stat(p.roots.path(d))
	}
	return err == nil
}
