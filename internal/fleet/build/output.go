package build

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/hangar/hangar/internal/plain"
)

const (
	maxOutput    = 256 << 10
	maxLineRunes = 200
)

// output keeps the end of what a build prints. It is safe for concurrent use.
type output struct {
	mu    sync.Mutex
	tail  []byte
	total int64
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail, o.total = append(o.tail, p...), o.total+int64(len(p))
	if len(o.tail) > 2*maxOutput {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-maxOutput:]...)
	}
	return len(p), nil
}

// note adds a line of hangar's own.
func (o *output) note(format string, args ...any) {
	fmt.Fprintf(o, "[hangar] "+format+"\n", args...)
}

func (o *output) read() (tail string, total int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.tail[max(0, len(o.tail)-maxOutput):]), o.total
}

func (o *output) lastLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := bytes.TrimSpace(o.tail)
	line := strings.TrimPrefix(string(text[bytes.LastIndexAny(text, "\r\n")+1:]), "[hangar] ")
	return plain.Cut(plain.Line(cmp.Or(line, "waiting for its turn")), maxLineRunes)
}
