package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/hangar/hangar/internal/standin"
)

func diskRows(r *rig) []row {
	var alone int64
	image := once(r.environment("debian", standin.Debian), r.hangar("sb", "create", "debian", "--wait"), r.settle,
		func() (err error) { alone, err = r.diskUse(); return err })
	builds := all(image, r.repo("small", "install: date > built"), all(slices.Repeat([]step{r.build("small")}, 5)...))
	return []row{
		{
			"builds", sized("An image and five small builds", builds, r.diskUse, nil),
			sized("The image alone", image, func() (int64, error) { return alone, nil }, nil), within(1.1),
		},
		{"agent", sized("`hangar-agent`", nil, agentSize, nil), nil, under(12)},
	}
}

// diskUse is the size of the caches and the builds.
func (r *rig) diskUse() (bytes int64, err error) {
	out, err := r.output("sh", "-c", `cd "$0"; du -scB1 images local/roots builds 2>/dev/null | tail -n 1`, r.path("data"))
	if err == nil {
		_, err = fmt.Sscan(out, &bytes)
	}
	return bytes, err
}

func agentSize() (int64, error) {
	info, err := os.Stat("bin/hangar-agent")
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
