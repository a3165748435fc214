package git

import (
	"sync"
)

// Bounds on a Memo's bytes.
const (
	maxMemo   = 16 << 20
	maxAnswer = 2 << 20
)

// Memo remembers what git said of objects. An object's id settles its content, so
// one Memo serves any number of repositories, as long as each is asked only about
// what it holds. It is safe for concurrent use, and a nil Memo remembers nothing.
type Memo struct {
	mu      sync.Mutex
	answers map[string]string
	bytes   int
}

// recall returns ask's answer to a question about the object id, from memory if it can.
func (m *Memo) recall(id, question string, ask func() (string, error)) (string, error) {
	if m == nil || !IsID(id) {
		return ask()
	}
	key := id + question
	m.mu.Lock()
	answer, known := m.answers[key]
	m.mu.Unlock()
	if known {
		return answer, nil
	}
	answer, err := ask()
	if err != nil || len(answer) > maxAnswer {
		return answer, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil || m.bytes > maxMemo {
		m.answers, m.bytes = map[string]string{}, 0
	}
	m.answers[key], m.bytes = answer, m.bytes+len(key)+len(answer)
	return answer, nil
}
