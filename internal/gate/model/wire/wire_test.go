package wire_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/gate/model/wire"
)

func TestARequestMayNotDrawOnWhatIsStored(t *testing.T) {
	for body, allowed := range map[string]bool{
		`{"previous_response_id":null,"background":false,"input":[{"id":"1","role":"user","content":"file_id"}]}`: true,
		`{"tools":[{"container":{"type":"auto"},"parameters":{"file_id":1}}],"metadata":{"conversation":"1"}}`:    true,
		`{"messages":[{"content":[{"type":"tool_use","input":{"source":{"file_id":"of a tool's own"}}}]}]}`:       true,
		`{"previous_response_\u0069d":"resp_1"}`:                                                                       false,
		`{"conversation":"conv_1","conversation":null}`:                                                                false,
		`{"input":[{"type":"item_reference","id":"msg_1"}]}`:                                                           false,
		`{"input":["x",{"id":"msg_1","role":null}]}`:                                                                   false,
		`{"input":[{"content":[{"type":"input_file","file_id":"file_1"}]}]}`:                                           false,
		`{"tools":[{"type":"file_search","vector_store_ids":["vs_1"]}]}`:                                               false,
		`{"tools":[{"container":"cntr_1"}]}`:                                                                           false,
		`{"messages":[{"content":[{"type":"document","source":{"type":"file","file_id":"file_1"}}]}]}`:                 false,
		`{"messages":[{"content":[{"type":"tool_result","content":[{"type":"image","source":{"file_id":"file"}}]}]}]}`: false,
	} {
		if _, err := wire.ParseRequest([]byte(body)); (err == nil) != allowed {
			t.Errorf("%s: %v", body, err)
		}
	}
}

// FuzzParseRequest holds the parts of a request to those that encoding/json finds.
func FuzzParseRequest(f *testing.F) {
	f.Add(` { "model" : "a\"\\", "Model":"b", "n":2,"max_tokens":1e2 , "x":{"":[[],{}],"y":null}, "messages":[ 1,true ,"]",{"a":"}"}] } `)
	f.Add(`{"\u006dodel":"m","a.b":-1.5,"":{},"\"":0}`)
	f.Fuzz(func(t *testing.T, body string) {
		got, err := wire.ParseRequest([]byte(body))
		var fields map[string]json.RawMessage
		var history []json.RawMessage
		if err != nil || len(body) > 200 || strings.ToValidUTF8(body, "") != body || json.Unmarshal([]byte(body), &fields) != nil || fields["input"] != nil {
			return
		}
		if list := fields["messages"]; list != nil && (json.Unmarshal(list, &history) != nil || len(history) == 0 || strings.Count(body, "messages") != 1) {
			return
		}
		if delete(fields, "messages"); !reflect.DeepEqual(got.Fields, fields) || !reflect.DeepEqual(got.History, history) {
			t.Errorf("got %s and %s, want %s and %s", got.Fields, got.History, fields, history)
		}
	})
}

func TestAStreamReadsTheSameHoweverItIsCut(t *testing.T) {
	for _, c := range []struct {
		events []string
		want   string
		usage  wire.Usage
	}{{
		[]string{
			`{"type":"message_start","message":{"model":"m","usage":{"input_tokens":5,"cache_creation_input_tokens":9,"cache_creation":{"ephemeral_1h_input_tokens":4},"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"\"usage\": {"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"c2ln"}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"broken": "`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"ping","input":{}}}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":""}}`,
			`{"type":"content_block_stop","index":1}`,
			`{"type":"message_delta","delta":{},"usage":{"input_tokens":null,"output_tokens":8,"server_tool_use":{"web_search_requests":2}}}`,
			`{"type":"message_stop"}`,
		},
		`0 thinking  "usage": {;1 tool_call ping {};`,
		wire.Usage{Usage: client.Usage{InputTokens: 5, OutputTokens: 8, CacheWriteTokens: 9}, HourWrites: 4, WebSearches: 2},
	}, {
		[]string{
			`{"type":"response.created","response":{"model":"m","usage":null}}`,
			`{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"c","namespace":"mcp__a","name":"b","arguments":"{}"}}`,
			`{"type":"response.output_item.added","output_index":1,"item":{"type":"message","content":[]}}`,
			`{"type":"response.output_text.delta","output_index":1,"delta":"hi"}`,
			`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","content":[{"type":"output_text","text":"hi"}]}}`,
			`{"type":"response.incomplete","response":{"service_tier":"priority","usage":{"input_tokens":20,"input_tokens_details":{"cached_tokens":6,"cache_write_tokens":9},"output_tokens":8}}}`,
		},
		`0 tool_call mcp__a.b {};1 text  hi;`,
		wire.Usage{Usage: client.Usage{InputTokens: 5, OutputTokens: 8, CacheReadTokens: 6, CacheWriteTokens: 9}, Priority: true},
	}} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			// An event's data may be on several lines.
			text := strings.ReplaceAll("event: any\ndata: "+strings.Join(c.events, "\n\n: {comment\ndata:")+"\n\n", `,"usage"`, ",\ndata: \"usage\"")
			for _, size := range []int{1, 7, len(text) * 2} {
				var got string
				r := wire.NewReader("text/event-stream; charset=utf-8", func(p wire.Piece) { got += fmt.Sprintf("%s %s %s %s;", p.Block, p.Kind, p.Tool, p.Text) })
				for piece := range slices.Chunk([]byte(strings.ReplaceAll(text, "\n", newline)), size) {
					_, _ = r.Write(piece)
				}
				if got != c.want || r.Usage != c.usage || r.Model != "m" || !r.Ended || !r.Metered {
					t.Errorf("in pieces of %d, with %q: got %s and %+v", size, newline, got, r.Reply)
				}
			}
		}
	}
}

func TestAReaderHoldsLittleOfAHugeEvent(t *testing.T) {
	r, filler := wire.NewReader("text/event-stream", nil), []byte(strings.Repeat("a", 32<<10))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, around := range [][2]string{
		{`data: {"type":"response.output_item.done","item":{"content":"`, "\"}}\n\n"},
		{`data: {"type":"response.completed","response":{"output":"`, `","usage":{"output_tokens":3}}}`},
	} {
		fmt.Fprint(r, around[0])
		for range 512 {
			_, _ = r.Write(filler)
		}
		fmt.Fprint(r, around[1])
	}
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 1<<20 || r.Usage.OutputTokens != 3 {
		t.Errorf("it took %d bytes, and read %+v", took, r.Reply)
	}
}

func TestAnAnswerTooLargeToTellIsAnError(t *testing.T) {
	r := wire.NewReader("application/json", func(wire.Piece) {})
	if _, err := fmt.Fprintf(r, `{"content":[{"type":"text","text":"%s"}]}`, strings.Repeat("a", 5<<20)); err == nil {
		t.Error("it was dropped in silence")
	}
}

func TestARequestThatHasTheProviderFetchIsKnown(t *testing.T) {
	const own = `{"name":"a","input_schema":{"properties":{"url":{}}}}`
	for body, want := range map[string]bool{
		`{"tools":[` + own + `,` + own + `],"messages":[{"content":"https://a.test"}]}`: false,
		`{"tools":[{"type":"web_search"},` + own + `]}`:                                 true,
		`{"tools":[` + own + `,{"type":"web_search"}]}`:                                 true,
		`{"messages":[{"content":[{"source":{"\u0075rl":"https://a.test"}}]}]}`:         true,
	} {
		if request, err := wire.ParseRequest([]byte(body)); err != nil || request.Fetches != want {
			t.Errorf("%s: %v, %v", body, request.Fetches, err)
		}
	}
}
