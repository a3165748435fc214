package resume

import (
	"errors"
	"slices"
)

// A history must hold all that a break can lose: the piece being written, and what is in
// the socket. Linux doubles socketBuffer, and may go over by half. gVisor ignores it
// in favour of the machine's default, which is usually the same.
const (
	maxPiece     = 64 << 10
	socketBuffer = 104 << 10
	historySize  = 512 << 10
)

var errLost = errors.New("the peer asks for bytes that this end does not have")

// history is the end of all that has been written.
type history struct {
	ring  [historySize]byte
	total uint64
}

func (h *history) add(piece []byte) {
	n := copy(h.ring[h.total%historySize:], piece)
	copy(h.ring[:], piece[n:])
	h.total += uint64(len(piece))
}

// since returns what follows the first count bytes. The count is the peer's, and may be anything.
func (h *history) since(count uint64) ([]byte, error) {
	if count > h.total || h.total-count > historySize {
		return nil, errLost
	}
	from := count % historySize
	to := from + h.total - count
	if to <= historySize {
		return slices.Clone(h.ring[from:to]), nil
	}
	return slices.Concat(h.ring[from:], h.ring[:to-historySize]), nil
}
