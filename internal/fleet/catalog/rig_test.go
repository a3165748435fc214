package catalog_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/catalog"
	"github.com/hangar/hangar/internal/store"
)

// rig is a catalog on a real store, with two folders of specs and three people.
type rig struct {
	*catalog.Catalog
	t               testing.TB
	admin, ann, bob access.Person
}

func newRig(t testing.TB) *rig {
	s := must(store.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = s.Close() })
	person := func(name string, role access.Role) access.Person {
		return access.Person{ID: must(s.EnsurePerson(t.Context(), name, string(role))).ID, Name: name, Role: role}
	}
	return &rig{
		Catalog: &catalog.Catalog{Store: s, People: access.New(s, slog.Default()), Dirs: []string{t.TempDir(), t.TempDir()}},
		t:       t, admin: person("root", access.Admin), ann: person("ann", access.Member), bob: person("bob", access.Member),
	}
}

// write makes a file in the first folder, or wherever an absolute name says.
func (r *rig) write(name, content string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.Dirs[0], name)
	}
	ok(r.t, os.MkdirAll(filepath.Dir(name), 0o755))
	ok(r.t, os.WriteFile(name, []byte(content), 0o644))
	return name
}

// file is a spec as the CLI sends it. Each skill's SKILL.md has its path.
func file(text string, skills ...string) client.SpecFile {
	sent := client.SpecFile{Name: "sent.yaml", Content: []byte(text)}
	for _, path := range skills {
		sent.Attachments = append(sent.Attachments, client.Attachment{Path: path, Files: []client.AttachedFile{{Path: "SKILL.md", Content: []byte("sent " + path)}}})
	}
	return sent
}

func (r *rig) push(caller access.Person, text string, skills ...string) client.Environment {
	return must(r.Push(r.t.Context(), caller, file(text, skills...)))
}

func (r *rig) tryPush(caller access.Person, text string) error {
	return errorOf(r.Push(r.t.Context(), caller, file(text)))
}

func (r *rig) resolve(name string) *catalog.Resolved { return must(r.Resolve(r.t.Context(), name)) }

func (r *rig) tryResolve(name string) error { return errorOf(r.Resolve(r.t.Context(), name)) }

// skills gives each skill's name, and then the content of its files.
func (r *rig) skills(name string) []string {
	var skills []string
	for _, skill := range r.resolve(name).Skills {
		text := skill.EffectiveName()
		for _, file := range skill.Files {
			text += ": " + string(file.Content)
		}
		skills = append(skills, text)
	}
	return skills
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func fails(t testing.TB, err error, kind fault.Kind, words string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Errorf("want %s with %q, got %s: %v", kind, words, fault.KindOf(err), err)
	}
}
