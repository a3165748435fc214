//go:build linux

package logfile

import (
	"bytes"
	"fmt"
)

// LastWords keeps the end of what is written to it.
type LastWords []byte

func (l *LastWords) Write(p []byte) (int, error) {
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-200):]
	return len(p), nil
}

// Suffix quotes the last line, if there is one, for the end of a reason.
func (l *LastWords) Suffix() string {
	text := bytes.TrimSpace(*l)
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(": %q", text[bytes.LastIndexByte(text, '\n')+1:])
}
