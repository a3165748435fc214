package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// suite is rows that are measured together, on a rig of their own.
type suite struct {
	name   string
	rounds int
	rows   func(*rig) []row // only describes them, and runs nothing
}

// row is a line of the table. Rows may share a measure, and theirs may be nil.
type row struct {
	name         string
	ours, theirs *measure
	goal         goal
}

// measure is one figure, and how to get it.
type measure struct {
	title, unit string
	peer        bool // it is not hangar's
	prepare     step
	sample      func() (float64, error)
	median      float64
}

// goal is what a row should reach. The zero goal is none.
type goal struct {
	text string
	met  func(row) bool
}

func faster(times float64) goal {
	return goal{fmt.Sprintf("%g× faster", times), func(r row) bool { return r.ours.median*times <= r.theirs.median }}
}

func within(times float64) goal {
	return goal{fmt.Sprintf("At most %g×", times), func(r row) bool { return r.ours.median <= r.theirs.median*times }}
}

func under(megabytes float64) goal {
	return goal{fmt.Sprintf("Under %g MB", megabytes), func(r row) bool { return r.ours.median < megabytes }}
}

// step is work that has not been done yet. A nil step is nothing to do.
type step func() error

func all(steps ...step) step {
	return func() error {
		for _, s := range steps {
			if s == nil {
				continue
			}
			if err := s(); err != nil {
				return err
			}
		}
		return nil
	}
}

// once is for what several measures need.
func once(steps ...step) step { return sync.OnceValue(all(steps...)) }

// trial is work to time, with the untimed steps around it.
type trial struct {
	prepare             step // before the first round
	before, work, after step
}

func timed(title string, t trial) *measure {
	return &measure{title: title, unit: "ms", prepare: t.prepare, sample: func() (float64, error) {
		var began time.Time
		var took time.Duration
		start, stop := func() error { began = time.Now(); return nil }, func() error { took = time.Since(began); return nil }
		err := all(t.before, start, t.work, stop, t.after)()
		return took.Seconds() * 1000, err
	}}
}

// sized measures bytes.
func sized(title string, before step, size func() (int64, error), after step) *measure {
	return &measure{title: title, unit: "MB", sample: func() (float64, error) {
		var bytes int64
		err := all(before, func() (err error) { bytes, err = size(); return err }, after)()
		return float64(bytes) / 1e6, err
	}}
}

func peer(m *measure) *measure {
	m.peer = true
	return m
}

// measures lists each of the rows' measures once.
func measures(rows []row) (found []*measure) {
	for _, r := range rows {
		for _, m := range []*measure{r.ours, r.theirs} {
			if m != nil && !slices.Contains(found, m) {
				found = append(found, m)
			}
		}
	}
	return found
}

// race sets the medians. The measures take turns, so that a busy spell hits them all.
// If there are several rounds, one more comes first and only warms caches.
func race(rows []row, rounds int) error {
	entrants, samples := measures(rows), map[*measure][]float64{}
	for _, m := range entrants {
		if err := all(m.prepare)(); err != nil {
			return fmt.Errorf("preparing %q: %w", m.title, err)
		}
	}
	for range rounds + min(rounds-1, 1) {
		for _, m := range entrants {
			value, err := m.sample()
			if err != nil {
				return fmt.Errorf("%q: %w", m.title, err)
			}
			samples[m] = append(samples[m], value)
		}
	}
	for m, values := range samples {
		m.median = slices.Sorted(slices.Values(values[len(values)-rounds:]))[rounds/2]
	}
	return nil
}
