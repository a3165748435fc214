package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, providertest.Subject{
		Image: hangartest.HostImage(t),
		Open: func(t *testing.T, dir, installation string) provider.Provider {
			return hangartest.Local(t, dir, installation)
		},
	})
	if os.Geteuid() == 0 {
		t.Run("AsAnOrdinaryUser", func(t *testing.T) { rerunAsNobody(t, "^TestConformance$") })
	}
}

// rerunAsNobody runs copies of this test program and of hangar's, since root's own may be out of reach.
func rerunAsNobody(t *testing.T, tests string) {
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "hangar-nobody-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chown(dir, nobody, nobody))
	self, err := os.Executable()
	must(t, err)
	bin := hangartest.Bin(t, "hangar-agent", "hangar-runsc")
	programs := map[string][]byte{"echo": hangartest.Program(t, "echo"), "watch": hangartest.Program(t, "watch")}
	for _, path := range []string{self, filepath.Join(bin, "hangar-agent"), filepath.Join(bin, "hangar-runsc")} {
		programs[filepath.Base(path)], err = os.ReadFile(path)
		must(t, err)
	}
	for name, content := range programs {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o755))
		must(t, os.Chown(filepath.Join(dir, name), nobody, nobody))
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, filepath.Base(self)), "-test.v", "-test.run="+tests)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, hangartest.BinVariable + "=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	must(t, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// BenchmarkStart times an empty sandbox from Create to the end of its first command, and then Destroy.
func BenchmarkStart(b *testing.B) {
	p, host := hangartest.Local(b, b.TempDir(), "bench"), hangartest.HostImage(b)
	var ready, destroy time.Duration
	cycle := func() {
		start := time.Now()
		in := hangartest.Start(b, p, host, provider.Resources{CPUs: 2, MemoryBytes: 4 << 30, Processes: 4096})
		hangartest.Run(b, in.Connect(b, nil), "true")
		ready += time.Since(start)
		start = time.Now()
		must(b, p.Destroy(b.Context(), in.ID))
		destroy += time.Since(start)
	}
	cycle() // converts the root
	ready, destroy = 0, 0
	for b.Loop() {
		cycle()
	}
	b.ReportMetric(ready.Seconds()*1000/float64(b.N), "ms/start")
	b.ReportMetric(destroy.Seconds()*1000/float64(b.N), "ms/destroy")
}
