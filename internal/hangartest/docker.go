//go:build e2e

package hangartest

import (
	"os"
	"testing"
)

// DockerHost returns the address of the engine that scripts/with-docker started.
// A test never falls back on the machine's own.
func DockerHost(t testing.TB) string {
	t.Helper()
	address := os.Getenv("DOCKER_HOST")
	if address == "" {
		t.Fatal("this test needs a Docker engine: run it under scripts/with-docker, as `make e2e` does")
	}
	return address
}
