//go:build linux

package logfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hangar/hangar/internal/guest/account"
	"github.com/hangar/hangar/internal/redact"
)

func newLog(t *testing.T, limit int64) *Log {
	return New(account.Account{ID: os.Getuid()}, filepath.Join(t.TempDir(), "logs", "web.log"), limit)
}

func wantTail(t *testing.T, log *Log, lines int, want string) {
	t.Helper()
	var got strings.Builder
	if err := log.Tail(t.Context(), &got, lines, false); err != nil || got.String() != want {
		t.Errorf("the last %d lines are %.60q, %v; want %.60q", lines, got.String(), err, want)
	}
}

func TestTailReachesIntoThePreviousFile(t *testing.T) {
	log := newLog(t, 6)
	wantTail(t, log, 5, "")
	for i := range 8 {
		fmt.Fprintln(log, i)
	}
	wantTail(t, log, 0, "")
	wantTail(t, log, 2, "6\n7\n")
	wantTail(t, log, 3, "5\n6\n7\n")
	wantTail(t, log, 99, "3\n4\n5\n6\n7\n")
}

func TestLongAndUnfinishedLines(t *testing.T) {
	log, long := newLog(t, 1<<20), strings.Repeat("x", 3*chunkSize)
	fmt.Fprint(log, "first\n", long, "\nhalf")
	wantTail(t, log, 2, long+"\nhalf")
	log.Note("note")
	wantTail(t, log, 2, "half\nnote\n")
}

func TestAFollowerReadsAcrossRotations(t *testing.T) {
	log := newLog(t, 6)
	r, w := io.Pipe()
	go func() { _ = log.Tail(t.Context(), w, 1, true) }()
	lines := bufio.NewReader(r)
	for i := range 20 {
		fmt.Fprintln(log, i)
		if line, _ := lines.ReadString('\n'); line != fmt.Sprintln(i) {
			t.Fatalf("line %d is %q", i, line)
		}
	}
}

func TestTheUserMayEmptyOrRemoveALog(t *testing.T) {
	log := newLog(t, 100)
	for _, clear := range []func() error{
		func() error { return os.Truncate(log.Path(), 0) },
		func() error { return os.RemoveAll(filepath.Dir(log.Path())) },
	} {
		fmt.Fprintln(log, "old")
		if err := clear(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(log, "new")
		wantTail(t, log, 9, "new\n")
		if content, _ := os.ReadFile(log.Path()); string(content) != "new\n" {
			t.Errorf("the file holds %q", content)
		}
	}
}

func TestOnlyAPlainFileIsWritten(t *testing.T) {
	dir := t.TempDir()
	for name, create := range map[string]func(string) error{
		"link": func(path string) error { return os.Symlink("elsewhere", path) },
		"pipe": func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		log := New(account.Account{ID: os.Getuid()}, filepath.Join(dir, name), 100)
		if err := create(log.Path()); err != nil {
			t.Fatal(err)
		}
		if _, err := fmt.Fprint(log, "x"); err == nil {
			t.Errorf("a %s was written to", name)
		}
	}
}

func TestASecretIsMaskedHoweverItIsWritten(t *testing.T) {
	const secret = "s3cret-value"
	log := newLog(t, 1000)
	log.Mask(redact.New(secret))
	for _, b := range []byte("a " + secret + " b s3c") {
		_, _ = log.Write([]byte{b})
	}
	wantTail(t, log, 1, "a *** b ")
	log.Note("ended")
	wantTail(t, log, 2, "a *** b s3c\nended\n")

	words := LastWords(secret + strings.Repeat(".", quoted-len(secret)/2))
	if got := words.Suffix(redact.New(secret)); !strings.HasPrefix(got, `: "***.`) {
		t.Errorf("the last words are %s", got)
	}
}
