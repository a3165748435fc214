// Command hangar-server is what `hangar serve` executes, and what the CLI starts on demand.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/server"
)

func main() {
	onDemand := flag.Bool("on-demand", false, "serve one person, as when the CLI starts the server")
	flag.Parse()
	if err := run(*onDemand); err != nil {
		fmt.Fprintf(os.Stderr, "hangar-server: %v\n%s\n", err, fault.HintOf(err))
		os.Exit(fault.KindOf(err).ExitStatus())
	}
}

func run(onDemand bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	settings, err := server.LoadSettings(os.Environ(), onDemand)
	if err != nil {
		return err
	}
	// The settings' paths are absolute by now, and the folder it started in may go.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	s, err := server.New(ctx, settings, slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: settings.LogLevel})))
	if err != nil {
		return err
	}
	return s.Run(ctx)
}
