package wire

import "bytes"

const dataField = "data:"

// eventLines finds the data in a stream of server-sent events, however long its lines are.
type eventLines struct {
	data func([]byte)
	end  func() // of an event

	start   []byte // of the line at hand, as far as it tells the field
	afterCR bool
}

func (l *eventLines) write(p []byte) {
	for len(p) > 0 {
		n := bytes.IndexAny(p, "\r\n")
		if n < 0 {
			n = len(p)
		}
		if n > 0 {
			named := min(n, len(dataField)-len(l.start))
			if l.start = append(l.start, p[:named]...); string(l.start) == dataField {
				l.data(p[named:n])
			}
			p, l.afterCR = p[n:], false
			continue
		}
		if len(l.start) == 0 && (p[0] == '\r' || !l.afterCR) {
			l.end()
		}
		l.start, l.afterCR, p = l.start[:0], p[0] == '\r', p[1:]
	}
}
