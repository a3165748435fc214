package local

import (
	"strings"
	"testing"
)

func TestSnapshotsNeedTheCPUsFeatures(t *testing.T) {
	features := cpuFeatures()
	if len(features) == 0 {
		t.Fatal("the CPU has no features")
	}
	if err := checkCPU(features[1:]); err != nil {
		t.Errorf("a CPU that has gained a feature: %v", err)
	}
	if err := checkCPU(append(features, "AVX1024")); err == nil || !strings.Contains(err.Error(), "lacks AVX1024") {
		t.Errorf("a CPU that has lost a feature: %v", err)
	}
}
