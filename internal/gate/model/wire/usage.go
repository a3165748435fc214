package wire

import (
	"encoding/json"

	"github.com/hangar/hangar/client"
)

// Usage is what a reply says that it took. It has no cost.
type Usage struct {
	client.Usage
	// HourWrites are those of CacheWriteTokens that are kept for an hour.
	HourWrites  int64
	WebSearches int64
	// Priority: it was served by a faster and dearer tier.
	Priority bool
}

type cacheDetails struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

// raise takes in a usage member of any of the APIs. Those of a stream are running totals.
func (u *Usage) raise(member []byte) {
	var told struct {
		Input      int64 `json:"input_tokens"`
		Prompt     int64 `json:"prompt_tokens"`
		Output     int64 `json:"output_tokens"`
		Completion int64 `json:"completion_tokens"`
		// OpenAI counts these among the input, and Anthropic counts the next two apart.
		InputDetails  cacheDetails `json:"input_tokens_details"`
		PromptDetails cacheDetails `json:"prompt_tokens_details"`
		Read          int64        `json:"cache_read_input_tokens"`
		Write         int64        `json:"cache_creation_input_tokens"`
		Writes        struct {
			Hour int64 `json:"ephemeral_1h_input_tokens"`
		} `json:"cache_creation"`
		Tools struct {
			Searches int64 `json:"web_search_requests"`
		} `json:"server_tool_use"`
		Speed string
	}
	_ = json.Unmarshal(member, &told) // it fills in all that fits
	read, write := max(told.InputDetails.Read, told.PromptDetails.Read), max(told.InputDetails.Write, told.PromptDetails.Write)
	u.InputTokens = max(u.InputTokens, max(told.Input, told.Prompt)-read-write)
	u.OutputTokens = max(u.OutputTokens, told.Output, told.Completion)
	u.CacheReadTokens, u.CacheWriteTokens = max(u.CacheReadTokens, read, told.Read), max(u.CacheWriteTokens, write, told.Write)
	u.HourWrites, u.WebSearches = max(u.HourWrites, told.Writes.Hour), max(u.WebSearches, told.Tools.Searches)
	u.Priority = u.Priority || told.Speed == "fast"
}
