package scripted

import (
	"encoding/json"
	"maps"

	"github.com/hangar/hangar/client"
)

// with returns a copy of base that has more members.
func with(base, more object) object {
	joined := maps.Clone(base)
	maps.Copy(joined, more)
	return joined
}

// message answers for the Messages API.
func (c *call) message(s step) {
	usage := object{"input_tokens": inputTokens, "cache_read_input_tokens": cacheReadTokens, "cache_creation_input_tokens": cacheWriteTokens, "output_tokens": 1}
	told := client.Usage{InputTokens: inputTokens, CacheReadTokens: cacheReadTokens, CacheWriteTokens: cacheWriteTokens, OutputTokens: 1}
	message := object{
		"id": "msg_" + c.id, "type": "message", "role": "assistant", "model": c.asked.Model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
	if c.asked.Stream {
		c.tell(told)
	}
	c.event("message_start", object{"message": message})
	c.wait(s)

	block, content := object{"type": "text", "text": ""}, object{"text": s.text}
	delta, field, reason := "text_delta", "text", "end_turn"
	if s.tool != "" {
		block, content = object{"type": "tool_use", "id": "toolu_" + c.id, "name": s.tool, "input": object{}}, object{"input": json.RawMessage(s.text)}
		delta, field, reason = "input_json_delta", "partial_json", "tool_use"
	}
	c.event("content_block_start", object{"index": 0, "content_block": block})
	c.event("ping", object{})
	for piece := range s.pieces() {
		c.event("content_block_delta", object{"index": 0, "delta": object{"type": delta, field: piece}})
	}
	c.event("content_block_stop", object{"index": 0})

	told.OutputTokens, usage["output_tokens"] = outputTokens, outputTokens
	c.tell(told)
	c.event("message_delta", object{"delta": object{"stop_reason": reason, "stop_sequence": nil}, "usage": object{"output_tokens": outputTokens}})
	c.event("message_stop", object{})
	if !c.asked.Stream {
		c.whole(with(message, object{"content": []object{with(block, content)}, "stop_reason": reason}))
	}
}
