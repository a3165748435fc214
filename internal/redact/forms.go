package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// longLine is the length from which one line of a secret counts by itself.
const longLine = 20

// forms lists the ways in which programs write a secret. Some repeat.
func forms(secret string) []string {
	all := append(longLines(secret), strings.ReplaceAll(secret, "\n", "\r\n")) // as a terminal shows it
	for _, text := range []string{secret, strings.TrimSpace(secret)} {
		all = slices.Concat(all, []string{text}, base64Forms(text), urlForms(text), jsonForms(text))
	}
	return all
}

// longLines leaves out PEM's BEGIN and END lines, which every key and parser has.
func longLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if armour := strings.HasPrefix(line, "-----") && strings.HasSuffix(line, "-----"); len(line) >= longLine && !armour {
			lines = append(lines, line)
		}
	}
	return lines
}

// base64Forms gives, for each of the three alignments, the characters that depend
// on the secret alone and not on its neighbours.
func base64Forms(secret string) []string {
	var all []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, before), secret...))
			if from, to := (before*8+5)/6, (before+len(secret))*8/6; from < to {
				all = append(all, encoded[from:to])
			}
		}
	}
	// The base64 command breaks its lines.
	const width = 76
	for encoded := base64.StdEncoding.EncodeToString([]byte(secret))[:len(secret)*8/6]; len(encoded) >= longLine; {
		end := min(width, len(encoded))
		all, encoded = append(all, encoded[:end]), encoded[end:]
	}
	return all
}

// urlForms differ in the punctuation that they keep.
func urlForms(secret string) []string {
	var all []string
	for _, kept := range []string{
		"~",       // RFC 3986
		"~/",      // Python's quote
		"~!*'()",  // JavaScript's encodeURIComponent
		"*",       // an HTML form, and Java
		"~$&+=:@", // Go, in a path
		"~$&+,;=", // Go, in a password
	} {
		var escaped strings.Builder
		for _, b := range []byte(secret) {
			if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("-_."+kept, b) >= 0 {
				escaped.WriteByte(b)
			} else {
				fmt.Fprintf(&escaped, "%%%02X", b)
			}
		}
		all = append(all, escaped.String(), strings.ReplaceAll(escaped.String(), "%20", "+"))
	}
	return all
}

// jsonForms are the least escaping, and what Go, PHP and Python add to it.
func jsonForms(secret string) []string {
	least := jsonString(secret, false)
	return []string{least, jsonString(secret, true), strings.ReplaceAll(asciiOnly(least), "/", `\/`), asciiOnly(least)}
}

func jsonString(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // any string can be encoded
	return strings.TrimSuffix(out.String()[1:], "\"\n")
}

func asciiOnly(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
