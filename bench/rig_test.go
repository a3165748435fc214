package main

import (
	"errors"
	"testing"
)

func TestAFailedUndoSkipsNoOther(t *testing.T) {
	r, stuck, tried := newRig(t.Context()), errors.New("stuck"), 0
	fail := func() error { tried++; return stuck }
	r.undo, r.last = []step{fail, fail}, []step{fail, fail}
	t.Chdir(t.TempDir()) // where there is no bin/hangar to run
	if err := r.stop(); !errors.Is(err, stuck) || tried != 4 {
		t.Errorf("%d of 4 were tried: %v", tried, err)
	}
}
