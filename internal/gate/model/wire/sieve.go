// Package wire reads the requests and replies of Anthropic's Messages API, and of OpenAI's
// Responses and Chat Completions APIs. It is pure, and changes nothing that it reads.
package wire

import (
	"bytes"
	"encoding/json"
)

const (
	maxName  = 256
	maxDepth = 10000 // as encoding/json has it
)

// sieve picks values out of JSON as it is written, and holds no others. encoding/json
// would hold each string whole, and would take "Model" for "model". It does not validate.
type sieve struct {
	// begin is told of each value: its path, such as .input[].id, its depth and its first byte.
	// It says whether to keep it, which is ignored within one that is being kept.
	begin func(path []byte, depth int, first byte) (keep bool)
	// kept gets each that was kept, or nil if it was over limit. It must copy what it holds on to.
	kept  func(path string, depth int, value []byte)
	limit int
	// done, if any, is called after each outermost value.
	done func()

	open                      []openValue
	path, name, held          []byte
	inString, inName, escaped bool
	keeping                   bool
}

type openValue struct {
	first   byte
	pathLen int
	keep    bool
}

// reset drops a value that was left unfinished.
func (s *sieve) reset() {
	s.open, s.path, s.inString, s.inName, s.escaped, s.keeping = s.open[:0], s.path[:0], false, false, false, false
}

func (s *sieve) write(p []byte) {
	for len(p) > 0 {
		if s.inString {
			p = s.text(p)
		} else {
			s.structure(p[:1])
			p = p[1:]
		}
	}
}

// text takes p, which is within a string, as far as its first quote, and returns the rest.
func (s *sieve) text(p []byte) []byte {
	upTo, rest, found := bytes.Cut(p, []byte(`"`))
	// Only the backslashes just before a quote decide whether it ends the string.
	before := bytes.TrimRight(upTo, `\`)
	odd := (len(upTo)-len(before))%2 == 1
	s.escaped = odd != (s.escaped && len(before) == 0)
	s.take(p[:len(p)-len(rest)])
	switch {
	case !found:
	case s.escaped:
		s.escaped = false
	case s.inName:
		s.inString = false
		s.named()
	default:
		s.inString = false
		s.end()
	}
	return rest
}

// structure takes one byte that is in no string.
func (s *sieve) structure(one []byte) {
	c := one[0]
	separates := c <= ' ' || c == ',' || c == ':' || c == '}' || c == ']'
	if first := s.innermost().first; first != 0 && first != '{' && first != '[' { // a number, true, false or null
		if !separates {
			s.take(one)
			return
		}
		s.end()
	}
	if s.inString = c == '"'; s.inString && s.inName {
		s.name = s.name[:0]
	} else if !separates {
		s.start(c)
	}
	switch s.take(one); c {
	case '{', ',':
		s.inName = s.innermost().first == '{'
	case '}', ']':
		s.inName = false
		s.end()
	}
}

func (s *sieve) innermost() openValue {
	if len(s.open) == 0 {
		return openValue{}
	}
	return s.open[len(s.open)-1]
}

func (s *sieve) take(p []byte) {
	if s.inName && s.inString && len(s.name) < maxName {
		s.name = append(s.name, p[:min(len(p), maxName)]...)
	}
	if s.keeping && len(s.held) <= s.limit {
		s.held = append(s.held, p[:min(len(p), s.limit+1)]...)
	}
}

func (s *sieve) named() {
	name := bytes.Trim(s.name, `"`)
	if bytes.IndexByte(name, '\\') >= 0 {
		var unescaped string
		_ = json.Unmarshal(s.name, &unescaped) // one that was cut short is none that we look for
		name = []byte(unescaped)
	}
	s.path, s.inName = append(append(s.path[:s.innermost().pathLen], '.'), name...), false
}

func (s *sieve) start(first byte) {
	if len(s.open) > maxDepth {
		s.reset()
	}
	if outer := s.innermost(); outer.first == '[' {
		s.path = append(s.path[:outer.pathLen], "[]"...)
	}
	keep := s.begin(s.path, len(s.open), first) && !s.keeping
	if keep {
		s.keeping, s.held = true, s.held[:0]
	}
	s.open, s.inName = append(s.open, openValue{first, len(s.path), keep}), false
}

func (s *sieve) end() {
	if len(s.open) == 0 {
		return
	}
	ended := s.innermost()
	if s.open, s.path = s.open[:len(s.open)-1], s.path[:ended.pathLen]; ended.keep {
		value := s.held
		if s.keeping = false; len(value) > s.limit {
			value = nil
		}
		s.kept(string(s.path), len(s.open), value)
	}
	if len(s.open) == 0 && s.done != nil {
		s.done()
	}
}
