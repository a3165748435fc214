//go:build linux

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/link"
)

func TestAProfileThatHangsHoldsNothingUp(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".profile"), []byte("sleep 600"), 0o644); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	shell := New(account.Account{Home: home, ID: os.Getuid()}, 20*time.Millisecond)
	p, err := shell.Start(link.Command{Script: "echo ran"}, process.Streams{Stdout: &output})
	if err != nil {
		t.Fatal(err)
	}
	p.Wait(t.Context())
	if want := "[hangar] ~/.profile is ignored until it changes: it did not finish in 20ms\r\nran\n"; output.String() != want {
		t.Errorf("got %q, want %q", output.String(), want)
	}
}
