// Command bench measures hangar against Docker in one run, and prints the ratios.
// `make bench` runs it with a private Docker engine.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"text/tabwriter"
)

const megabyte = 1e6

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: bench FOLDER-OF-PROGRAMS")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(bin string) (err error) {
	r, err := newRig(bin)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tHANGAR\tDOCKER\tRATIO\tGOAL\t")
	for _, c := range r.contests() {
		ours, theirs, err := c.race()
		if err != nil {
			return err
		}
		ratio := theirs.Seconds() / ours.Seconds()
		fmt.Fprintf(table, "%s\t%.0f ms\t%.0f ms\t%.2fx\tat least %gx\t%s\n", c.name, ours.Seconds()*1000, theirs.Seconds()*1000, ratio, c.goal, verdict(ratio >= c.goal))
	}

	size := func(name string, bytes int64, goal float64) {
		fmt.Fprintf(table, "%s\t%.1f MB\t\t\tunder %g MB\t%s\n", name, float64(bytes)/megabyte, goal, verdict(float64(bytes) < goal*megabyte))
	}
	agent, err := os.Stat(filepath.Join(bin, "hangar-agent"))
	if err != nil {
		return err
	}
	size("agent on disk", agent.Size(), 12)
	idle, err := r.idleMemory()
	if err != nil {
		return err
	}
	size("idle sandbox", idle, 60)
	return table.Flush()
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
