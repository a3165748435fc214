package redact

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func found(t *testing.T, r *Redactor, text string) bool {
	t.Helper()
	is, err := r.Found(iotest.OneByteReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	return is
}

func TestEscapedFormsAreMasked(t *testing.T) {
	const secret = `p@ss w/o"rd+<é>~!?>>?😀`
	asJSON, _ := json.Marshal(secret)
	r := New(secret)
	for name, form := range map[string]string{
		"as it is":           secret,
		"in a query":         url.QueryEscape(secret),
		"in a path":          url.PathEscape(secret),
		"as a password":      url.UserPassword("", secret).String()[1:],
		"encodeURIComponent": "p%40ss%20w%2Fo%22rd%2B%3C%C3%A9%3E~!%3F%3E%3E%3F%F0%9F%98%80",
		"Go's JSON":          strings.Trim(string(asJSON), `"`),
		"JavaScript's JSON":  `p@ss w/o\"rd+<é>~!?>>?😀`,
		"Python's JSON":      `p@ss w/o\"rd+<\u00e9>~!?>>?\ud83d\ude00`,
	} {
		if got := r.String("a " + form + " z"); got != "a *** z" || !found(t, r, "a "+form+" z") {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestBase64IsMaskedAtAnyAlignment(t *testing.T) {
	for _, secret := range []string{"hunter2???>>>a", "hunter2???>>>ab", "hunter2???>>>abc"} {
		r := New(secret)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, around := range []string{"%s", "u:%s", "an:%s", "ann:%s\n", "%s:x-oauth-basic"} {
				text := encoding.EncodeToString(fmt.Appendf(nil, around, secret))
				if got := r.String(text); len(text)-len(got)+len(Mask) < len(secret)*4/3-1 || !found(t, r, text) {
					t.Errorf("%q in %q: %q", secret, around, got)
				}
			}
		}
	}
}

func TestBase64BrokenIntoLinesIsMasked(t *testing.T) {
	secret := (rand.Text() + rand.Text() + rand.Text() + rand.Text())[:90]
	text := base64.StdEncoding.EncodeToString([]byte(secret))
	if got := New(secret).String(text[:76] + "\n" + text[76:]); got != "***\n***" {
		t.Errorf("got %q", got)
	}
}

func TestEachLongLineCountsByItself(t *testing.T) {
	const armour, first, second = "-----BEGIN EXAMPLE BLOCK-----", "first-line-of-the-secret", "second-line-of-the-secret"
	secret := armour + "\n" + first + "\n  " + second + "\r\nshort\n"
	r := New(secret)
	for text, want := range map[string]string{secret: "***", "> " + second + "\n> " + first: "> ***\n> ***", armour + " short": armour + " short"} {
		if got := r.String(text); got != want || found(t, r, text) != (want != text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestShortSecrets(t *testing.T) {
	for _, c := range []struct {
		secret           string
		masked, detected bool
	}{{"", false, false}, {"a&c", false, false}, {"a&cd", true, false}, {"a&cdefg", true, false}, {"a&cdefgh", true, true}} {
		r, text := New(c.secret), "<"+c.secret+">"
		if masked, detected := r.String(text) != text, found(t, r, text); masked != c.masked || detected != c.detected {
			t.Errorf("%q: masked %v, detected %v", c.secret, masked, detected)
		}
	}
}

func TestAWriterHoldsBackOnlyWhatCouldBeginASecret(t *testing.T) {
	var out strings.Builder
	w := New("secret-value").Writer(&out)
	for _, step := range [][2]string{{"50%... ", "50%... "}, {"a secr", "a "}, {"et-value", "***"}, {" secret", " "}, {"!", "secret!"}, {"sec", ""}} {
		out.Reset()
		if n, err := w.Write([]byte(step[0])); n != len(step[0]) || err != nil || out.String() != step[1] {
			t.Errorf("writing %q gave %q, %d, %v", step[0], out.String(), n, err)
		}
	}
	if err := w.Close(); err != nil || out.String() != "sec" {
		t.Errorf("closing gave %q, %v", out.String(), err)
	}
}

func TestFoundPassesOnAFailedRead(t *testing.T) {
	if _, err := New("secret-value").Found(iotest.ErrReader(iotest.ErrTimeout)); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

// maskSlowly is the definition of masking.
func maskSlowly(patterns []string, text string) string {
	var out strings.Builder
	covered := 0
	for i := range len(text) {
		end := covered
		for _, pattern := range patterns {
			if strings.HasPrefix(text[i:], pattern) {
				end = max(end, i+len(pattern))
			}
		}
		if i >= covered && end > covered {
			out.WriteString(Mask)
		} else if i >= covered {
			out.WriteByte(text[i])
		}
		covered = end
	}
	return out.String()
}

func checkSplitting(t *testing.T, first, second, text string, seed uint64) {
	t.Helper()
	r, random := New(first, second), mathrand.New(mathrand.NewPCG(seed, 0))
	var out bytes.Buffer
	w, d := r.Writer(&out), r.Detector()
	_, _ = d.Write([]byte(first))
	d.Reset()
	for rest := []byte(text); len(rest) > 0; {
		n := min(len(rest), random.IntN(2<<random.IntN(8)))
		_, _ = w.Write(rest[:n])
		_, _ = d.Write(rest[:n])
		rest = rest[n:]
	}
	_ = w.Close()
	if want := maskSlowly(r.masked().patterns, text); out.String() != want || r.String(text) != want {
		t.Fatalf("%q and %q in %q:\nsplit %q\nwhole %q\nwant  %q", first, second, text, out.String(), r.String(text), want)
	}
	if want := slices.ContainsFunc(r.detected().patterns, func(p string) bool { return strings.Contains(text, p) }); d.Found() != want {
		t.Fatalf("%q and %q in %q: found is %v", first, second, text, !want)
	}
}

func TestSplittingChangesNothing(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	// With two letters, secrets overlap and nearly match all the time.
	word := func(most int) string {
		letters := make([]byte, random.IntN(most))
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for seed := range uint64(2000) {
		first, second, text := word(60), word(4<<(seed%5)), ""
		for range random.IntN(8) {
			text += []string{first, second, first[:len(first)/2], word(10), word(200)}[random.IntN(5)]
		}
		checkSplitting(t, first, second, text, seed)
	}
}

func FuzzSplitting(f *testing.F) {
	f.Add("abababab", "babb", "aabababababbab", uint64(1))
	f.Add("two lines of a long secret\nand the other long line", "a b/c\"d&e", "and the other long line a+b%2Fc%22d%26e", uint64(2))
	f.Fuzz(checkSplitting)
}

func BenchmarkDetector(b *testing.B) {
	content := make([]byte, 6<<20)
	_, _ = rand.Read(content)
	content = base64.StdEncoding.AppendEncode(nil, content)
	for _, count := range []int{1, 50} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			var secrets []string
			for range count {
				secrets = append(secrets, rand.Text())
			}
			d := New(secrets...).Detector()
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				for chunk := range slices.Chunk(content, 32<<10) {
					_, _ = d.Write(chunk)
				}
			}
		})
	}
}
