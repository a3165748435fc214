package guest

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/archive"
	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/guest/process"
	"github.com/hangar/hangar/internal/guest/relay"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/guest/svc"
	"github.com/hangar/hangar/internal/link"
)

// layoutFile is the usual path of the file in which an agent on a shared machine keeps its layout.
const layoutFile = "/opt/hangar/layout.json"

// runNative is a sandbox that shares its machine. Its descriptor 3 listens for links, its
// environment is that of its commands, and the name of its root gives its brand.
func runNative(args []string) error {
	flags := flag.NewFlagSet("native", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	root, keyText := flags.String("root", "", ""), flags.String("key", "", "")
	if flags.Parse(args) != nil || flags.NArg() > 0 || !filepath.IsAbs(*root) {
		return usageError("native --root DIR --key PUBLIC_KEY")
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(*keyText))
	if err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	brand, layout := process.BrandOf(filepath.Base(*root)), link.Layout{Root: *root}
	if err := brand.Wear(); err != nil {
		return fmt.Errorf("mark the sandbox's processes: %w", err)
	}
	inherited := os.NewFile(3, "the socket for links")
	listener, err := net.FileListener(inherited)
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	ending := make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	process.ReapOrphans()
	syscall.Umask(archive.Umask)

	agent, err := New(Options{
		Key: key, Root: *root, Env: os.Environ(), SvcSocket: svc.SocketIn(layout), Timing: supervisor.DefaultTiming,
		User:  account.Account{Name: os.Getenv("USER"), Home: layout.Path(link.Home), ID: os.Getuid()},
		Relay: relay.Options{Gateway: "127.0.0.1:0", Private: true, Names: relay.Defaults.Names, LinkWait: relay.Defaults.LinkWait},
	})
	if err != nil {
		return err
	}
	text, _ := json.Marshal(agent.shell.Layout) // it is plain data
	if err := os.WriteFile(layout.Path(layoutFile), text, 0o600); err != nil {
		return err
	}
	go loopback.Serve(listener, maxBridges, func(raw net.Conn) {
		_ = agent.Serve(context.Background(), raw) // the other end sees a failed handshake too
	})
	// Nothing else would end them together, as when the machine shuts down.
	return errors.Join(fmt.Errorf("it was ended by a signal: %v", <-ending), agent.Close(), brand.Kill(context.Background()))
}

// ownLayout returns that of the sandbox whose copy of the program this is. A variable would
// not do, since harnesses start MCP servers with few of theirs.
func ownLayout() (layout link.Layout) {
	program, _ := os.Executable()
	if root, moved := strings.CutSuffix(program, link.AgentPath); moved && root != "" {
		text, _ := os.ReadFile(root + layoutFile)
		_ = json.Unmarshal(text, &layout) // without one it is the usual
	}
	return layout
}
