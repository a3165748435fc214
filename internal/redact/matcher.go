package redact

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

const (
	gramSize   = 4 // no pattern is shorter
	maxStride  = 32
	filterBits = 18
)

// matcher finds any number of patterns in one pass. It reads one gram of the text
// in every stride bytes. The stride is short enough that one of those falls
// within every occurrence, so only a gram of a pattern needs a closer look.
type matcher struct {
	patterns []string // sorted
	longest  int
	stride   int
	grams    map[uint32][]gramSource
	filter   [1 << filterBits / 64]uint64 // a bit for each key of grams
}

// gramSource is a place in a pattern.
type gramSource struct {
	pattern string
	offset  int
}

// span is the bytes of one occurrence.
type span struct{ start, end int }

func newMatcher(patterns []string) *matcher {
	slices.Sort(patterns)
	m := &matcher{patterns: slices.Compact(patterns), stride: maxStride, grams: map[uint32][]gramSource{}}
	for _, pattern := range m.patterns {
		m.longest, m.stride = max(m.longest, len(pattern)), min(m.stride, len(pattern)-gramSize+1)
	}
	for _, pattern := range m.patterns {
		for offset := range m.stride {
			gram := binary.LittleEndian.Uint32([]byte(pattern[offset : offset+gramSize]))
			m.grams[gram] = append(m.grams[gram], gramSource{pattern, offset})
			word, bit := filterPlace(gram)
			m.filter[word] |= bit
		}
	}
	return m
}

func filterPlace(gram uint32) (word uint32, bit uint64) {
	hash := gram * 0x9e3779b1 >> (32 - filterBits) // Fibonacci hashing
	return hash / 64, 1 << (hash % 64)
}

// occurrences yields every one, those that overlap included, in no exact order.
func (m *matcher) occurrences(text []byte) iter.Seq[span] {
	return func(yield func(span) bool) {
		for at := 0; at+gramSize <= len(text); at += m.stride {
			gram := binary.LittleEndian.Uint32(text[at:])
			if word, bit := filterPlace(gram); m.filter[word]&bit == 0 {
				continue
			}
			for _, source := range m.grams[gram] {
				start := at - source.offset
				end := start + len(source.pattern)
				if start >= 0 && end <= len(text) && string(text[start:end]) == source.pattern && !yield(span{start, end}) {
					return
				}
			}
		}
	}
}

func (m *matcher) occursIn(text []byte) bool {
	for range m.occurrences(text) {
		return true
	}
	return false
}

// undecided returns where the longest tail of text starts that more bytes could
// make a pattern of. With no such tail it is len(text).
func (m *matcher) undecided(text []byte) int {
	for start := max(0, len(text)-m.longest+1); start < len(text); start++ {
		tail := text[start:]
		// The patterns that continue a text sort straight after it.
		next := sort.Search(len(m.patterns), func(i int) bool { return m.patterns[i] > string(tail) })
		if next < len(m.patterns) && len(m.patterns[next]) > len(tail) && m.patterns[next][:len(tail)] == string(tail) {
			return start
		}
	}
	return len(text)
}
