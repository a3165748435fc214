package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
)

// forwarding is one local port joined to one in a sandbox.
type forwarding struct {
	Local uint16 `json:"local_port"`
	Port  uint16 `json:"port"`
	URL   string `json:"url"`

	listener *net.TCPListener
}

func (a *app) forward() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "forward SB [[LOCAL:]PORT...]",
		Short: "Reach a sandbox's ports on this machine's loopback",
		Long: `Reach a sandbox's ports at 127.0.0.1, until Ctrl-C. With no ports it forwards
the declared ones. A LOCAL of 0 picks a free port.`,
		Example:           "  hangar sb forward app\n  hangar sb forward app 8080:3000 0:5432",
		Args:              takes(1, -1),
		ValidArgsFunction: firstIsSandbox,
		RunE: a.calls(func(ctx context.Context, c *client.Client, args []string) error {
			sandbox, err := c.Sandbox(ctx, args[0])
			if err != nil {
				return err
			}
			all, err := forwardings(sandbox, args[1:])
			if err != nil {
				return err
			}
			for _, f := range all {
				if err := f.listen(sandbox.Name); err != nil {
					return err
				}
				defer f.listener.Close()
			}
			err = a.print(all, func(w io.Writer) {
				for _, f := range all {
					fmt.Fprintf(w, "%s\tis port %d of %s\n", f.URL, f.Port, sandbox.Name)
				}
			})
			if err != nil {
				return err
			}
			a.say("Forwarding until Ctrl-C.")
			serving, ctx := errgroup.WithContext(ctx)
			for _, f := range all {
				serving.Go(func() error { return a.relay(ctx, c, sandbox.ID, f) })
			}
			return serving.Wait()
		}),
	})
}

func forwardings(sandbox *client.Sandbox, args []string) ([]*forwarding, error) {
	var all []*forwarding
	for _, arg := range args {
		localText, portText, paired := strings.Cut(arg, ":")
		if !paired {
			portText = localText
		}
		local, localErr := strconv.ParseUint(cmp.Or(localText, "0"), 10, 16)
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if localErr != nil || portErr != nil || port == 0 {
			return nil, fault.Invalid.Errorf("%q is not a port", arg).Hint("Write PORT or LOCAL:PORT, such as 3000 or 8080:3000.")
		}
		all = append(all, &forwarding{Local: uint16(local), Port: uint16(port)})
	}
	if len(args) == 0 {
		for _, declared := range sandbox.Ports {
			all = append(all, &forwarding{Local: declared.Port, Port: declared.Port})
		}
	}
	if len(all) == 0 {
		return nil, fault.Invalid.Errorf("%s declares no ports", sandbox.Name).Hint("Name one: `hangar sb forward %s 3000`.", sandbox.Name)
	}
	return all, nil
}

func (f *forwarding) listen(sandbox string) (err error) {
	f.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(f.Local)})
	if err != nil {
		return fault.Conflict.Errorf("port %d on this machine can't be used: %w", f.Local, errors.Unwrap(err)).
			Hint("Choose another, or let hangar pick one: `hangar sb forward %s 0:%d`.", sandbox, f.Port)
	}
	f.Local = uint16(f.listener.Addr().(*net.TCPAddr).Port)
	f.URL = "http://" + f.listener.Addr().String()
	return nil
}

// relay serves one port until ctx ends, which is no failure.
func (a *app) relay(ctx context.Context, c *client.Client, id string, f *forwarding) error {
	defer context.AfterFunc(ctx, func() { _ = f.listener.Close() })()
	for {
		local, err := f.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer local.Close()
			remote, err := c.Dial(ctx, id, f.Port)
			if err != nil {
				a.say("hangar: %v", err)
				return
			}
			link.Splice(ctx, local, remote)
		}()
	}
}
