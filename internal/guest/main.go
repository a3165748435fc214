package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pkg/sftp"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/guest/archive"
	"github.com/hangar/hangar/internal/guest/desktop"
	"github.com/hangar/hangar/internal/guest/dockerd"
	"github.com/hangar/hangar/internal/guest/env"
	"github.com/hangar/hangar/internal/guest/svc"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/version"
)

const help = `hangar-agent runs this sandbox.

Usage:
  hangar-agent svc COMMAND       see and control supervised processes; try "svc help"
  hangar-agent env COMMAND       see what the sandbox has, and ask for more; try "env help"
  hangar-agent computer COMMAND  use the desktop, and take pictures of it; try "computer help"
  hangar-agent artifact PATH     hand a file to the sandbox's owner
  hangar-agent version           print this program's version

Used by hangar itself:
  hangar-agent init --dial SOCKET --key KEY    be the sandbox's first process
  hangar-agent init --listen SOCKET --key KEY  the same, for links that come by a bridge
  hangar-agent init ... --service NAME=ADDR    the same, with a service's container at ADDR
  hangar-agent init ... --port N               the same, and take links from the network too
  hangar-agent native --root DIR --key KEY     be a sandbox that shares this machine
  hangar-agent service --listen ADDR           be the first process of a service's container
  hangar-agent bridge SOCKET                   carry a link on standard input and output
  hangar-agent dockerd [--mirror URL]...       become the Docker engine of a heavy sandbox
  hangar-agent sftp                            serve SFTP on standard input and output
  hangar-agent tar -x DIR                      unpack standard input into DIR
  hangar-agent tar -c DIR [--exclude NAME]...  pack DIR to standard output
  hangar-agent tar --mark FILE [--skip PATH]...  record the root file system in FILE
  hangar-agent tar --since FILE                pack what has changed since, as a layer
`

// usageError is the way a command should have been typed.
type usageError string

func (e usageError) Error() string { return "usage: hangar-agent " + string(e) }

// Main runs hangar-agent with the arguments after its name, and returns its exit status.
func Main(args []string) int {
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, help)
		return 2
	}
	layout := ownLayout()
	socket := svc.SocketIn(layout)
	if slices.Contains(desktop.Verbs, args[0]) {
		return desktop.Command{
			Gateway: layout.GatewayURL(), Supervisor: svc.Command{Socket: socket, Stderr: os.Stderr}, Stdout: os.Stdout, Stderr: os.Stderr,
		}.Run(context.Background(), args)
	}
	var err error
	switch command, args := args[0], args[1:]; command {
	case "init":
		err = runInit(args)
	case "native":
		err = runNative(args)
	case "service":
		err = runService(workloadUser(), args)
	case "bridge":
		err = runBridge(args)
	case "dockerd":
		err = dockerd.Run(args)
	case "svc":
		return svc.Command{Socket: socket, Stdout: os.Stdout, Stderr: os.Stderr}.Run(args)
	case "env":
		return env.Command{
			Gateway: layout.GatewayURL(), StatusFile: filepath.Join(layout.Path(link.Home), link.EnvStatusFile), Units: svc.Command{Socket: socket}.Units,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}.Run(context.Background(), args)
	case "sftp":
		err = runSFTP(args)
	case "tar":
		err = runTar(args)
	case "version", "--version":
		fmt.Println("hangar-agent", version.Current)
	case "help", "-h", "--help":
		fmt.Print(help)
	default:
		fmt.Fprintf(os.Stderr, "hangar-agent: there is no command %q\n\n%s", command, help)
		return 2
	}
	if _, misused := errors.AsType[usageError](err); misused {
		fmt.Fprintln(os.Stderr, err)
		return 2
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "hangar-agent %s: %v\n", args[0], err)
		return 1
	}
	return 0
}

// workloadUser is whom a first process runs commands as: its own user, unless that is root.
func workloadUser() account.Account {
	return account.Account{Name: link.User, Home: link.Home, ID: cmp.Or(os.Getuid(), link.UID)}
}

func runSFTP(args []string) error {
	if len(args) > 0 {
		return usageError("sftp")
	}
	server, err := sftp.NewServer(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout})
	if err != nil {
		return err
	}
	return server.Serve()
}

func runTar(args []string) error {
	const usage = usageError("tar -x DIR | -c DIR [--exclude NAME]... | --mark FILE [--skip PATH]... | --since FILE")
	if len(args) < 2 || args[1] == "" {
		return usage
	}
	verb, path := args[0], args[1]
	option := map[string]string{"-c": "--exclude", "--mark": "--skip"}[verb]
	var values []string
	for rest := args[2:]; len(rest) > 0; rest = rest[2:] {
		if len(rest) < 2 || option == "" || rest[0] != option {
			return usage
		}
		values = append(values, rest[1])
	}
	switch verb {
	case "-x":
		syscall.Umask(archive.Umask)
		return archive.Unpack(os.Stdin, path)
	case "-c":
		return archive.Pack(os.Stdout, path, values)
	case "--mark":
		return archive.Mark(path, "/", values)
	case "--since":
		return archive.Since(os.Stdout, path, "/")
	}
	return usage
}
