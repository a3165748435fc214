package spend

import (
	"math"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/gate/model/wire"
)

func TestWhatACallCosts(t *testing.T) {
	prices, err := ParsePrices(`{"gpt-5": {"input": 1, "output": 2, "cache_read": 0}, "local": {"input": 0, "output": 0}}`)
	if err != nil {
		t.Fatal(err)
	}
	small := client.Usage{InputTokens: 1000, OutputTokens: 100, CacheReadTokens: 10000, CacheWriteTokens: 2000}
	for _, c := range []struct {
		model    string
		usage    wire.Usage
		microUSD float64
	}{
		{"claude-haiku-4-5-20251001", wire.Usage{Usage: small}, 1000 + 500 + 1000 + 2500},
		{"claude-haiku-4-5", wire.Usage{Usage: small, HourWrites: 1000, WebSearches: 2}, 1000 + 500 + 1000 + 1250 + 2000 + 20000},
		{"gpt-6-sol", wire.Usage{Usage: small, Priority: true}, 2 * (2000 + 1000 + 2000 + 5000)},
		{"gpt-6-sol", wire.Usage{Usage: client.Usage{InputTokens: 300_000, OutputTokens: 100}}, 1_200_000 + 1500},
		{"gpt-5-2025-08-07", wire.Usage{Usage: small}, 1000 + 200 + 0 + 2000},
		{"local", wire.Usage{Usage: small}, 0},
		{"claude-sonnet-9-1-20300101", wire.Usage{Usage: small}, 3000 + 1500 + 3000 + 7500},
		{"unheard-of", wire.Usage{Usage: small}, 13000*30 + 100*180},
		{"", wire.Usage{Usage: small}, 13000*30 + 100*180},
	} {
		if got := prices.of(c.model).cost(c.usage) * 1e6; math.Abs(got-c.microUSD) > 0.01 {
			t.Errorf("%q: got %v, want %v", c.model, got, c.microUSD)
		}
	}
}

func TestPricesThatWouldMakeAModelFreeByMistakeAreRefused(t *testing.T) {
	for _, text := range []string{`3`, `{"m": 3}`, `{"m": {}}`, `{"m": {"input": 1}}`, `{"m": {"input": 1, "output": -1}}`, `{"m": {"input": 1, "output": 1, "cached": 1}}`} {
		if _, err := ParsePrices(text); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
}
