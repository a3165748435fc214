package hangartest

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Registry serves images on loopback until the test ends, and returns its address.
// Names are as on Docker Hub, so that it can mirror that: "redis:7" is library/redis:7.
func Registry(t testing.TB, images map[string]v1.Image) (address string) {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	address = server.Listener.Addr().String()
	for text, image := range images {
		if !strings.Contains(text, "/") {
			text = "library/" + text
		}
		ref, err := name.ParseReference(address + "/" + text)
		check(t, err)
		check(t, remote.Write(ref, image))
	}
	return address
}
