package providertest

import (
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

// build has the file /workspace/built, and a link to it at ~/tool.
func (r *rig) build() v1.Layer {
	entries := []hangartest.Entry{
		hangartest.Folder("workspace/"), hangartest.File("workspace/.wh..wh..opq", ""), hangartest.File("workspace/built", "yes"),
		hangartest.Folder("home/agent/"), hangartest.File("home/agent/.wh..wh..opq", ""), hangartest.Symlink("home/agent/tool", "/workspace/built"),
	}
	for i := range entries {
		entries[i].Uid, entries[i].Gid = link.UID, link.UID
	}
	return hangartest.Layer(r, entries...)
}

func startsFromBuild(r *rig) {
	spec := r.spec()
	spec.Root.Build = r.build()
	boot := func() *link.Conn { return r.start(spec).Connect(r, nil) }
	r.wantOutput(boot(), "cat ~/tool; echo ' and mine' >> built; mkdir ~/new; rm ~/tool; cat built", "yesyes and mine")
	r.wantOutput(boot(), "ls ~; cat built", "tool\nyes")
}

func runsRootOnlyForImages(r *rig) {
	command := link.Command{Root: true, Script: "mkdir /opt/made; chown 12:34 /opt/made; chmod 2755 /opt/made; echo $(id -u) $HOME $(stat -c '%u:%g %a' /opt/made)"}
	_, conn := r.boot(provider.Resources{})
	if _, err := conn.Run(r.ctx, command, nil, nil, nil); err == nil {
		r.Error("an ordinary sandbox ran a command as root")
	}

	spec := r.spec()
	spec.AsRoot = true
	conn = r.start(spec).Connect(r, nil)
	var output strings.Builder
	_, err := conn.Run(r.ctx, command, nil, &output, &output)
	r.must(err)
	if got, want := output.String(), "0 /root 12:34 2755\n"; got != want {
		r.Errorf("got %q, want %q", got, want)
	}
	r.wantOutput(conn, "id -u", "1000")
}
