package build

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/redact"
)

// captured returns the layer that comes of headers which a sandbox sent, with no content.
func captured(headers ...tar.Header) (*bytes.Buffer, error) {
	var layer bytes.Buffer
	c := newCapture(tar.NewWriter(&layer), &checkout.Stamp{}, redact.New())
	err := c.begin(link.Home)
	for i := 0; err == nil && i < len(headers); i++ {
		err = c.take(link.Home, &headers[i], strings.NewReader(""))
	}
	return &layer, err
}

func TestACaptureStaysInItsFolder(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
	out := tar.Header{Typeflag: tar.TypeSymlink, Name: "out", Linkname: "/etc"}
	for want, cases := range map[string][][]tar.Header{
		"not a path within": {{file("../x")}, {file("a/../../x")}, {file("/etc/x")}, {file("")}, {file(strings.Repeat("a", 5000))}},
		"not in a folder":   {{out, file("out/passwd")}, {{Typeflag: tar.TypeDir, Name: "out/"}, out}, {file("no/folder")}},
		"a hard link":       {{{Typeflag: tar.TypeLink, Name: "x", Linkname: "../../etc/shadow"}}, {out, {Typeflag: tar.TypeLink, Name: "x", Linkname: "out/shadow"}}},
		"not a file":        {{{Typeflag: tar.TypeChar, Name: "mem"}}, {{Typeflag: tar.TypeBlock, Name: "disk"}}},
		"a deleted file":    {{file(".wh..wh..x")}},
		"sparse":            {{{Typeflag: tar.TypeReg, Name: "x", PAXRecords: map[string]string{"GNU.sparse.size": "1"}}}},
		"at most":           {{{Typeflag: tar.TypeReg, Name: "bomb", Size: 1 << 50}}},
	} {
		for _, headers := range cases {
			if _, err := captured(headers...); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %v, want %q", headers[len(headers)-1].Name, err, want)
			}
		}
	}
}

func TestACaptureGivesNoPrivilege(t *testing.T) {
	layer, err := captured(tar.Header{
		Typeflag: tar.TypeReg, Name: "\xffsh", Mode: 0o6755, Uname: "root",
		PAXRecords: map[string]string{"SCHILY.xattr.security.capability": "all"},
	})
	if err != nil {
		t.Fatal(err)
	}
	var last *tar.Header
	if err := eachEntry(layer, func(header *tar.Header, _ io.Reader) error { last = header; return nil }); err != nil {
		t.Fatal(err)
	}
	if last.Name != "home/agent/\xffsh" || last.Mode != 0o755 || last.Uid != link.UID || last.Uname != "" || last.PAXRecords["SCHILY.xattr.security.capability"] != "" {
		t.Errorf("it became %+v", last)
	}
}
