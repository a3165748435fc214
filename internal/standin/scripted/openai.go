package scripted

import (
	"fmt"
	"time"

	"github.com/hangar/hangar/client"
)

// OpenAI counts tokens from the cache among the input.
const promptTokens = inputTokens + cacheReadTokens

var openAIUsage = client.Usage{InputTokens: inputTokens, CacheReadTokens: cacheReadTokens, OutputTokens: outputTokens}

// response answers for the Responses API.
func (c *call) response(s step) {
	response := object{
		"id": "resp_" + c.id, "object": "response", "created_at": time.Now().Unix(), "model": c.asked.Model,
		"status": "in_progress", "output": []object{}, "error": nil, "usage": nil,
	}
	c.event("response.created", object{"response": response})
	c.wait(s)

	var item object
	if s.tool == "" {
		item = c.outputText(s)
	} else {
		item = c.outputCall(s)
	}
	item["status"] = "completed"
	c.event("response.output_item.done", object{"output_index": 0, "item": item})

	c.tell(openAIUsage)
	response = with(response, object{"status": "completed", "output": []object{item}, "usage": object{
		"input_tokens": promptTokens, "input_tokens_details": object{"cached_tokens": cacheReadTokens},
		"output_tokens": outputTokens, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": promptTokens + outputTokens,
	}})
	if c.event("response.completed", object{"response": response}); !c.asked.Stream {
		c.whole(response)
	}
}

func (c *call) outputText(s step) object {
	item := object{"type": "message", "id": "msg_" + c.id, "role": "assistant", "status": "in_progress", "content": []object{}}
	at, part := object{"item_id": item["id"], "output_index": 0, "content_index": 0}, object{"type": "output_text", "text": "", "annotations": []object{}}
	c.event("response.output_item.added", object{"output_index": 0, "item": item})
	c.event("response.content_part.added", with(at, object{"part": part}))
	for piece := range s.pieces() {
		c.event("response.output_text.delta", with(at, object{"delta": piece}))
	}
	part["text"], item["content"] = s.text, []object{part}
	c.event("response.output_text.done", with(at, object{"text": s.text}))
	c.event("response.content_part.done", with(at, object{"part": part}))
	return item
}

func (c *call) outputCall(s step) object {
	kind, field, prefix := "function_call", "arguments", "fc_"
	if s.freeform {
		kind, field, prefix = "custom_tool_call", "input", "ctc_"
	}
	item := object{"type": kind, "id": prefix + c.id, "call_id": "call_" + c.id, "name": s.tool, field: "", "status": "in_progress"}
	if s.namespace != "" {
		item["namespace"] = s.namespace
	}
	at, events := object{"item_id": item["id"], "output_index": 0}, "response."+kind+"_"+field
	c.event("response.output_item.added", object{"output_index": 0, "item": item})
	for piece := range s.pieces() {
		c.event(events+".delta", with(at, object{"delta": piece}))
	}
	c.event(events+".done", with(at, object{field: s.text}))
	return with(item, object{field: s.text})
}

// completion answers for the Chat Completions API.
func (c *call) completion(s step) {
	head := object{"id": "chatcmpl-" + c.id, "object": "chat.completion.chunk", "created": time.Now().Unix(), "model": c.asked.Model}
	chunk := func(delta object, reason any) {
		c.event("", with(head, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}}))
	}
	chunk(object{"role": "assistant", "content": ""}, nil)
	c.wait(s)

	content, reason := func(text string) object { return object{"content": text} }, "stop"
	toolCall := func(input string) object {
		return object{"tool_calls": []object{{"index": 0, "id": "call_" + c.id, "type": "function", "function": object{"name": s.tool, "arguments": input}}}}
	}
	message := content(s.text)
	if s.tool != "" {
		chunk(toolCall(""), nil)
		message, reason = toolCall(s.text), "tool_calls"
		content = func(text string) object {
			return object{"tool_calls": []object{{"index": 0, "function": object{"arguments": text}}}}
		}
	}
	for piece := range s.pieces() {
		chunk(content(piece), nil)
	}
	chunk(object{}, reason)

	head["usage"] = object{
		"prompt_tokens": promptTokens, "prompt_tokens_details": object{"cached_tokens": cacheReadTokens},
		"completion_tokens": outputTokens, "total_tokens": promptTokens + outputTokens,
	}
	if !c.asked.Stream {
		c.tell(openAIUsage)
		choice := object{"index": 0, "message": with(message, object{"role": "assistant"}), "finish_reason": reason}
		c.whole(with(head, object{"object": "chat.completion", "choices": []object{choice}}))
		return
	}
	if c.asked.StreamOptions.IncludeUsage {
		c.tell(openAIUsage)
		c.event("", with(head, object{"choices": []object{}}))
	}
	fmt.Fprint(c.w, "data: [DONE]\n\n")
}
