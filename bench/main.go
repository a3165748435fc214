// Command bench measures hangar against Docker and against itself in one run, and prints the ratios.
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
	fmt.Fprintln(table, "MEASURE\tHANGAR\tPEER\t\tRATIO\tGOAL\t")
	compare := func(name, unit string, ours, theirs float64, peer string, goal float64) {
		fmt.Fprintf(table, "%s\t%.0f %s\t%.0f %[3]s\t%[5]s\t%.2f\tat most %g\t%s\n", name, ours, unit, theirs, peer, ours/theirs, goal, verdict(ours/theirs <= goal))
	}
	if err := r.makeRepos(); err != nil {
		return err
	}
	for _, c := range r.contests() {
		ours, theirs, err := c.race()
		if err != nil {
			return err
		}
		compare(c.name, "ms", ours.Seconds()*1000, theirs.Seconds()*1000, c.peer, c.goal)
	}
	five, one, err := r.diskOfBuilds()
	if err != nil {
		return err
	}
	compare("disk, five small builds", "MB", float64(five)/megabyte, float64(one)/megabyte, "their image alone", 1.1)

	size := func(name string, bytes int64, goal float64) {
		fmt.Fprintf(table, "%s\t%.1f MB\t\t\t\tunder %g MB\t%s\n", name, float64(bytes)/megabyte, goal, verdict(float64(bytes) < goal*megabyte))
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
