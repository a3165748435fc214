package forge

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/progress"
)

var errAbandoned = errors.New("nobody waits for the image any more")

// job works through consecutive steps of one order, for as long as anyone waits.
type job struct {
	forge   *Forge
	order   Order
	began   time.Time
	means   string
	ctx     context.Context
	cancel  context.CancelCauseFunc
	done    chan struct{}
	current atomic.Pointer[run]

	// Guarded by forge.mu.
	callers int
	ended   map[string]*run // by key
}

// run is one step of a job. Its outcome may be read once its journal has ended.
type run struct {
	job     *job
	key     string
	journal *journal
	layer   image.Layer
	err     error
}

// join returns the run that makes key's layer, starting a job with work if there
// is none. If the layer is cached it returns that, and no run.
func (c *caller) join(key string, work func(*job) error) (*run, image.Layer) {
	f := c.forge
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.running[key]
	// A job may be ahead of its caller, who has yet to see what became of the step.
	for _, j := range c.joined {
		if ended := j.ended[key]; ended != nil && c.accepts(ended) {
			return ended, image.Layer{}
		}
	}
	if layer, found := f.cached(key, c.order, c.began); found {
		return nil, layer
	}
	if r == nil {
		j := &job{forge: f, order: c.order, began: c.began, means: c.order.means(), done: make(chan struct{}), ended: map[string]*run{}}
		j.ctx, j.cancel = context.WithCancelCause(progress.Watch(context.Background(), func(u progress.Update) { j.current.Load().journal.report(u) }))
		r = j.begin(key)
		go func() {
			defer close(j.done)
			j.finish(work(j))
		}()
	}
	if !slices.Contains(c.joined, r.job) {
		c.joined = append(c.joined, r.job)
		r.job.callers++
	}
	return r, image.Layer{}
}

// accepts says whether an ended run's outcome holds for this caller. A failure does
// not if the run had other means, or if everyone had left.
func (c *caller) accepts(r *run) bool {
	return r.err == nil || r.job.means == c.order.means() && !errors.Is(r.err, errAbandoned)
}

// leave ends the jobs that nobody else waits for, and waits until their sandboxes are gone.
func (c *caller) leave() {
	for _, j := range c.joined {
		c.forge.mu.Lock()
		j.callers--
		last := j.callers == 0
		c.forge.mu.Unlock()
		if last {
			j.cancel(errAbandoned)
			<-j.done
		}
	}
}

// begin claims a step. The caller holds forge.mu.
func (j *job) begin(key string) *run {
	r := &run{job: j, key: key, journal: newJournal()}
	j.forge.running[key] = r
	j.current.Store(r)
	return r
}

// end publishes the current step's outcome. The caller holds forge.mu.
func (j *job) end(err error) {
	r := j.current.Load()
	r.err = err
	delete(j.forge.running, r.key)
	j.ended[r.key] = r
	r.journal.end()
}

// advance ends the current step well and claims the next, unless that is cached or another job's.
func (j *job) advance(next string) bool {
	f := j.forge
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, found := f.cached(next, j.order, j.began); found || f.running[next] != nil {
		return false
	}
	j.end(nil)
	j.begin(next)
	return true
}

func (j *job) finish(err error) {
	if err != nil && j.ctx.Err() != nil {
		err = errAbandoned
	}
	j.forge.mu.Lock()
	defer j.forge.mu.Unlock()
	j.end(err)
}
