package image_test

import (
	"archive/tar"
	"encoding/pem"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

func layoutOf(t *testing.T, content v1.Image) string {
	path, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	must(t, path.AppendImage(content))
	return string(path)
}

func block(kind, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
}

func TestImagesComeFromLayoutsAndArchives(t *testing.T) {
	content := marked(t, "local")
	folder := layoutOf(t, content)
	archive, err := os.Create(filepath.Join(t.TempDir(), "my image.tar"))
	must(t, err)
	writer := tar.NewWriter(archive)
	must(t, writer.AddFS(os.DirFS(folder)))
	must(t, writer.Close())
	must(t, archive.Close())
	saved := filepath.Join(t.TempDir(), "saved.tar")
	must(t, tarball.WriteToFile(saved, name.MustParseReference("app:1"), content))
	for _, path := range []string{folder, archive.Name(), saved} {
		wantMark(t, resolve(t, newOptions(t), "oci:"+path), "local")
	}

	options := newOptions(t)
	resolve(t, options, "oci:"+saved)
	must(t, tarball.WriteToFile(saved, name.MustParseReference("app:1"), marked(t, strings.Repeat("rebuilt", 200))))
	wantMark(t, resolve(t, options, "oci:"+saved), strings.Repeat("rebuilt", 200))
}

func TestLayerPutsItsUserInPlaceOfAnother(t *testing.T) {
	got := resolve(t, newOptions(t), "oci:"+layoutOf(t, imageOf(t, runtime.GOARCH,
		[]string{"PATH=/opt/t/bin:/usr/bin", "HOME=/root", "LANG=de_DE.UTF-8", "OWN=a=b", "broken"},
		file("etc/passwd", "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\nagent:x:7:7::/:\ndb:x:70:1000::/:"),
		file("etc/group", "root:x:0:\nnode:x:1000:\n"),
		file("usr/bin/bash", ""), hangartest.Symlink("bin", "usr/bin"),
		hangartest.Folder("var/home"), hangartest.Symlink("home", "var/home"),
		hangartest.Symlink("etc/resolv.conf", "../run/none"),
	)))
	files := viewOf(t, got)
	for path, want := range map[string]string{
		"/etc/passwd":      "root:x:0:0::/root:/bin/sh\ndb:x:70:1000::/:\nagent:x:1000:1000::/home/agent:/bin/bash\n",
		"/etc/group":       "root:x:0:\nagent:x:1000:\n",
		"/etc/resolv.conf": "nameserver 127.0.0.1\n",
		link.AgentPath:     "the agent",
	} {
		if got := files.read(path); got != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	for _, path := range []string{"/var/home/agent", link.Home, link.Workspace} {
		if folder, _ := files.Lookup(path); folder == nil || folder.UID != link.UID || folder.GID != link.UID {
			t.Errorf("%s is %+v", path, folder)
		}
	}
	want := []string{
		"LANG=de_DE.UTF-8", "OWN=a=b", "PATH=/opt/t/bin:/usr/bin:/opt/hangar/bin:/home/agent/.local/bin:/home/agent/go/bin",
		"HOME=/home/agent", "USER=agent", "LOGNAME=agent", "SHELL=/bin/bash",
	}
	if !slices.Equal(got.Env, want) {
		t.Errorf("got %q\nwant %q", got.Env, want)
	}
}

func TestExtraAuthoritiesJoinTheImagesOwn(t *testing.T) {
	options := newOptions(t)
	own, extra := block("CERTIFICATE", "own"), block("CERTIFICATE", "extra")
	options.ExtraCABundle = write(t, filepath.Join(t.TempDir(), "ca"), block("PRIVATE KEY", "made up")+extra)
	const fedora = "/etc/pki/tls/certs/ca-bundle.crt"
	got := resolve(t, options, "oci:"+layoutOf(t, imageOf(t, runtime.GOARCH, nil,
		file("etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", own),
		hangartest.Symlink(fedora, "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"),
		hangartest.Symlink("etc/ssl/certs", "../pki/tls/certs"),
	)))
	files, env := viewOf(t, got), map[string]string{"the image's own path": fedora}
	for _, variable := range got.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	for _, name := range []string{"the image's own path", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		if bundle := files.read(env[name]); bundle != own+"\n"+extra {
			t.Errorf("%s leads to %q", name, bundle)
		}
	}
	if bundle := files.read(env["NODE_EXTRA_CA_CERTS"]); bundle != extra {
		t.Errorf("Node gets %q", bundle)
	}
}

func TestDigestFollowsTheAgentsContent(t *testing.T) {
	options, ref := newOptions(t), "oci:"+layoutOf(t, marked(t, ""))
	first := resolve(t, options, ref)
	if same := resolve(t, newOptions(t), ref); same.Digest != first.Digest {
		t.Error("equal inputs gave another digest")
	}
	write(t, options.Agent, "a newer agent")
	if got := viewOf(t, resolve(t, options, ref)).read(link.AgentPath); got != "a newer agent" {
		t.Errorf("the agent is %q", got)
	}
	must(t, os.Remove(options.Agent))
	_, err := open(t, options).Resolve(t.Context(), ref, true)
	wantFault(t, err, fault.Blocked, "hangar-agent is missing")
}

func TestPulledImageWithNothingInItBoots(t *testing.T) {
	options := newOptions(t)
	options.Agent = filepath.Join(hangartest.Bin(t, "hangar-agent"), "hangar-agent")
	pulled := resolve(t, options, newRegistry(t).push(t, "scratch:1", marked(t, "")))
	conn := hangartest.Start(t, hangartest.Local(t, t.TempDir(), "test"), pulled, provider.Resources{}).Connect(t, nil)
	var output strings.Builder
	exit, err := conn.Run(t.Context(), link.Command{Args: []string{"hangar-agent", "svc", "status", "--json"}}, nil, &output, nil)
	if err != nil || exit.Code != 0 || strings.TrimSpace(output.String()) != "[]" {
		t.Errorf("got %+v, %v, %q", exit, err, &output)
	}
}
