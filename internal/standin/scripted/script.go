package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// request is what matters of one to any of the three APIs.
type request struct {
	Model         string
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Messages, Input items
	Tools           []tool
	Text            json.RawMessage
	OutputConfig    json.RawMessage `json:"output_config"`
}

// item is a message or a part of one.
type item struct {
	Type, Role, Text string
	Content          items
	Tools            []tool // Codex's code mode declares them among the input
}

// items may be written as one text.
type items []item

func (list *items) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*list = items{{Role: "user", Text: text}}
	} else {
		_ = json.Unmarshal(data, (*[]item)(list)) // a part of another shape holds no directive
	}
	return nil
}

// tool is one, or a namespace of them.
type tool struct {
	Name     string
	Function struct{ Name string }
	Tools    []tool
}

// step is an answer: an error, a call of a tool, or text.
type step struct {
	waits           []string
	status          int
	namespace, tool string
	freeform        bool   // the tool takes JavaScript, and not JSON
	text            string // or the tool's input
}

// pieces cuts the text finely enough to split any secret, unless it is long.
func (s step) pieces() iter.Seq[string] {
	return func(yield func(string) bool) {
		size := 5
		if len(s.text) > 4096 {
			size = 1024
		}
		from := 0
		for to := range s.text {
			if to-from >= size {
				if !yield(s.text[from:to]) {
					return
				}
				from = to
			}
		}
		yield(s.text[from:])
	}
}

type directive struct{ verb, argument string }

var opening = regexp.MustCompile(`(RUN|CALL|SAY|LONG|FAIL|WAIT)<<`)

// directives ends each at the last >> before the next, so that a command may have one.
func directives(text string) (found []directive) {
	if !strings.Contains(text, "<<") {
		return nil // sooner than the pattern would say so
	}
	verbs, rests := opening.FindAllString(text, -1), opening.Split(text, -1)
	for i, verb := range verbs {
		if end := strings.LastIndex(rests[i+1], ">>"); end >= 0 {
			found = append(found, directive{strings.TrimSuffix(verb, "<<"), rests[i+1][:end]})
		}
	}
	return found
}

// script returns the newest directives, and how many results of tools have come since.
func (r request) script() (script []directive, results int) {
	for _, message := range slices.Concat(r.Messages, r.Input) {
		for _, part := range append(items{message}, message.Content...) {
			if part.Role == "tool" || part.Type == "tool_result" || strings.HasSuffix(part.Type, "_call_output") {
				results++
			} else if found := directives(part.Text); message.Role == "user" && found != nil {
				script, results = found, 0
			}
		}
	}
	return script, results
}

func (r request) next() (s step) {
	if strings.Contains(string(r.Text)+string(r.OutputConfig), `"title"`) {
		return step{text: `{"title": "Scripted"}`} // a terminal interface asks for one, and quotes the prompt
	}
	script, results := r.script()
	if script == nil {
		return step{text: "ok"}
	}
	for _, d := range script {
		number, _ := strconv.Atoi(d.argument)
		switch {
		case results > 0:
			if d.verb == "RUN" || d.verb == "CALL" {
				results--
			}
			continue
		case d.verb == "WAIT":
			s.waits = append(s.waits, d.argument)
			continue
		case d.verb == "SAY":
			s.text = d.argument
		case d.verb == "LONG":
			s.text = strings.Repeat("and so on ", number/10+1)[:number]
		case d.verb == "FAIL":
			s.status = number
		case d.verb == "RUN":
			r.run(&s, d.argument)
		default:
			name, input, _ := strings.Cut(d.argument, " ")
			r.call(&s, name, cmp.Or(input, "{}"))
		}
		return s
	}
	s.text = "done"
	return s
}

// offered has the tools' names, without their namespaces.
func (r request) offered() map[string]bool {
	all, tools := map[string]bool{}, r.Tools
	for _, message := range r.Input {
		tools = slices.Concat(tools, message.Tools)
	}
	for _, outer := range tools {
		for _, t := range append(outer.Tools, outer) {
			all[cmp.Or(t.Name, t.Function.Name)] = true
		}
	}
	return all
}

func (r request) run(s *step, command string) {
	name, field, offered := "exec_command", "cmd", r.offered()
	for _, shell := range []string{"Bash", "bash", "shell_command"} {
		if offered[shell] {
			name, field = shell, "command"
		}
	}
	input, _ := json.Marshal(object{field: command})
	r.call(s, name, string(input))
}

// call spells a tool's name as the agent does, which it tells by the agent's shell.
func (r request) call(s *step, name, input string) {
	offered := r.offered()
	if s.tool, s.text = name, input; offered[name] || offered["Bash"] {
		return
	}
	s.tool = strings.ReplaceAll(name, "-", "_")
	if i := strings.LastIndex(s.tool, "__"); offered["exec"] { // Codex's code mode
		s.tool, s.freeform, s.text = "exec", true, fmt.Sprintf("text(await tools.%s(%s))", s.tool, input)
	} else if offered["exec_command"] && i > 0 {
		s.namespace, s.tool = s.tool[:i], s.tool[i+2:]
	}
}
