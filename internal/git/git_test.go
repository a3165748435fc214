package git_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/git/gittest"
)

func open(dir string) git.Repo {
	return git.Repo{Exec: git.Local, Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
}

func snapshot(t *testing.T, dir string) git.State {
	t.Helper()
	status, err := open(dir).Status(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	state, err := open(dir).Snapshot(t.Context(), filepath.Join(t.TempDir(), "index"), status, nil)
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestSnapshotHoldsWhatGitAddWould(t *testing.T) {
	for name, change := range map[string]string{
		"nothing":              "true",
		"touched":              "touch -t 200101010000 a",
		"edited":               "echo new > a; echo new > untracked; echo no > ignored",
		"staged, then edited":  "echo one > a; git add a; echo two > a",
		"staged, then undone":  "echo one > a; git add a; echo a > a",
		"staged, then deleted": "echo one > new; git add new; rm new",
		"deleted":              "rm a; git rm -q d/b",
		"renamed":              "git mv a moved",
		"untracked again":      "git rm -q --cached a",
		"added though ignored": "echo yes > ignored; git add -f ignored",
		"meant to be added":    "echo new > new; git add -N new",
		"mode and symlink":     "chmod +x a; rm d/b; ln -s /nowhere d/b",
		"file and folder swap": "rm -r a d; mkdir a; echo in > a/in; echo flat > d",
		"folder to symlink":    "mv d e; ln -s e d",
		"odd names":            `for n in ' é x' -rf '*' ':(top)x' "$(printf 'line\nbreak')" "$(printf 'tab\t"')"; do echo odd > "./$n"; done`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := gittest.Init(t, t.TempDir(), "repo", "commit a; commit d/b; commit .gitignore ignored\n"+change)
			const untouched = "cksum .git/index; git for-each-ref"
			before := gittest.Sh(t, dir, untouched)
			state := snapshot(t, dir)
			if after := gittest.Sh(t, dir, untouched); after != before {
				t.Errorf("the repo changed:\n%s\nto\n%s", before, after)
			}
			if again := snapshot(t, dir); again.Work != state.Work || again.Staged != state.Staged {
				t.Errorf("the same files gave %v and %v", state, again)
			}
			got := gittest.Sh(t, dir, "git rev-parse "+state.Index()+"^{tree} "+state.Work+"^{tree}")
			if want := gittest.Sh(t, dir, "git write-tree; git add -A; git write-tree"); got != want {
				t.Errorf("index and files are\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestSnapshotTakesConflictsAndNestedReposAsFiles(t *testing.T) {
	dir := gittest.Init(t, t.TempDir(), "repo", `commit a; git checkout -qb other; commit a theirs; git checkout -q trunk; commit a ours
		git merge other || true
		git init -q nested; echo inner > nested/file`)
	work := snapshot(t, dir).Work
	if got := gittest.Sh(t, dir, "git show "+work+":a "+work+":nested/file"); !strings.HasPrefix(got, "<<<<<<<") || !strings.HasSuffix(got, "inner") {
		t.Errorf("got\n%s", got)
	}
}

func TestStatusOmitsAFolderOfANestedRepo(t *testing.T) {
	dir := gittest.Init(t, t.TempDir(), "repo", "commit a; git init -q nested; cd nested; mkdir big; touch big/file bigger")
	status, err := open(dir).Status(t.Context(), []string{"nested/big"})
	if _, kept := status.Changes["nested/bigger"]; err != nil || !kept || len(status.Changes) != 1 {
		t.Errorf("got %v, %v; want nested/bigger alone", status.Changes, err)
	}
}

func TestStatusBoundsTheFilesOfNestedRepos(t *testing.T) {
	// Each answer is short, but every file's path repeats the long folder.
	repo := git.Repo{Exec: func(_ context.Context, c git.Command) (int, error) {
		answer := strings.Repeat("f\x00", 40_000)
		if slices.Contains(c.Args, "status") {
			answer = "? " + strings.Repeat("d", 4000) + "/\x00"
		}
		_, err := io.WriteString(c.Stdout, answer)
		return 0, err
	}}
	if _, err := repo.Status(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAFloodOfTinyRecordsIsRefusedUnparsed(t *testing.T) {
	repo := git.Repo{Exec: func(_ context.Context, c git.Command) (int, error) {
		_, err := io.WriteString(c.Stdout, strings.Repeat("? a\x00", 2_000_001))
		return 0, err
	}}
	if _, err := repo.Status(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "more than 2000000 entries") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestUnpackRefusesBadObjects(t *testing.T) {
	for name, script := range map[string]string{
		"a tree with .git in it": `printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:a) | git mktree; git rev-parse HEAD:a`,
		"a commit with no tree":  "git rev-parse HEAD",
	} {
		from, to := gittest.Init(t, t.TempDir(), "from", "commit a"), gittest.Init(t, t.TempDir(), "to", "")
		ids := gittest.Sh(t, from, script)
		err := git.Pipe(func(w io.Writer) error {
			return open(from).Run(t.Context(), git.Command{Args: []string{"pack-objects", "--stdout"}, Stdin: strings.NewReader(ids + "\n"), Stdout: w})
		}, func(pack io.Reader) error { return open(to).Unpack(t.Context(), pack) })
		if present, _ := open(to).Present(t.Context(), strings.Fields(ids)); !git.Said(err, "hasDotgit", "did not receive") || len(present) > 0 {
			t.Errorf("%s: error %v, kept %v", name, err, present)
		}
	}
}

func TestSendToleratesOldToolsCommits(t *testing.T) {
	from, to := gittest.Init(t, t.TempDir(), "from", "commit a"), gittest.Init(t, t.TempDir(), "to", "")
	odd := gittest.Sh(t, from, `git cat-file commit HEAD | sed 's/ [+-][0-9]*$/ +051800/' | git hash-object -t commit -w --literally --stdin`)
	if err := open(from).Send(t.Context(), git.Range{Want: []string{odd}}, open(to)); err != nil {
		t.Fatal(err)
	}
	gittest.Sh(t, to, "git cat-file -e "+odd+":a")
}

func TestPipeReturnsTheFirstFailure(t *testing.T) {
	first := errors.New("first")
	endless := func(w io.Writer) (err error) {
		for err == nil {
			_, err = w.Write(make([]byte, 1024))
		}
		return err
	}
	drain := func(r io.Reader) error {
		_, _ = io.Copy(io.Discard, r)
		return io.ErrUnexpectedEOF
	}
	if err := git.Pipe(endless, func(io.Reader) error { return first }); !errors.Is(err, first) {
		t.Errorf("a failed consumer gave %v", err)
	}
	if err := git.Pipe(func(io.Writer) error { return first }, drain); !errors.Is(err, first) {
		t.Errorf("a failed producer gave %v", err)
	}
	if err := git.Pipe(func(w io.Writer) error { return endless(git.LimitWriter(w, 1<<20, "it")) }, drain); fault.KindOf(err) != fault.Invalid {
		t.Errorf("a producer past its limit gave %v", err)
	}
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"acme/shop":                             "https://github.com/acme/shop",
		"github.com/acme/shop":                  "https://github.com/acme/shop",
		"https://me:secret@Git.Test:8443/a.git": "https://git.test:8443/a.git",
		"https://git.test/caf%C3%A9 x/":         "https://git.test/caf%C3%A9%20x",
		"git@git.test:acme/shop.git":            "git@git.test:acme/shop.git",
		"git+ssh://git@[::1]:2222/a":            "ssh://git@[::1]:2222/a",

		"": "", "/srv/repo": "", "file:///srv/repo": "", "git://git.test/a": "", "ext::true": "",
		"-oOption:a": "", "ssh://-oOption/a": "", "git@git.test:-a": "", "https://me:secret@git.test": "", "https://git.test/a%0Ab": "",
	} {
		u, err := git.ParseURL(text)
		switch {
		case want != "" && (err != nil || u.String() != want):
			t.Errorf("%q gave %s, %v; want %s", text, u, err, want)
		case want == "" && (fault.KindOf(err) != fault.Invalid || strings.Contains(err.Error(), "secret")):
			t.Errorf("%q gave %s, %v; want a refusal", text, u, err)
		}
	}
}
