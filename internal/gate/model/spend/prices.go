package spend

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"sync"

	"github.com/hangar/hangar/internal/gate/model/wire"
)

// price is in US dollars for a million tokens.
type price struct {
	input, output, cacheRead, cacheWrite float64
	long                                 surcharge
}

// surcharge multiplies the prices of a call that has more input tokens than above.
type surcharge struct {
	above         int64
	input, output float64
}

var flat, longGPT, longHaiku = surcharge{}, surcharge{272_000, 2, 1.5}, surcharge{100_000, 5, 5}

// list has the makers' prices as of December 2026.
var list = map[string]price{
	"claude-fable-5-2":  {8, 40, 0.2, 10, flat},
	"claude-fable-5-1":  {10, 50, 0.25, 12.5, flat},
	"claude-fable-5":    {10, 50, 1, 12.5, flat},
	"claude-opus-5-5":   {4, 20, 0.2, 5, flat},
	"claude-opus-5":     {5, 25, 0.5, 6.25, flat},
	"claude-opus-4-8":   {5, 25, 0.5, 6.25, flat},
	"claude-opus-4-7":   {5, 25, 0.5, 6.25, flat},
	"claude-opus-4-6":   {5, 25, 0.5, 6.25, flat},
	"claude-opus-4-5":   {5, 25, 0.5, 6.25, flat},
	"claude-sonnet-5-5": {2, 10, 0.1, 2.5, flat},
	"claude-sonnet-5":   {2, 10, 0.2, 2.5, flat},
	"claude-sonnet-4-6": {3, 15, 0.3, 3.75, flat},
	"claude-haiku-5-5":  {0.1, 0.5, 0.01, 0.125, longHaiku},
	"claude-haiku-4-5":  {1, 5, 0.1, 1.25, flat},

	"gpt-6.3-astra": {8, 40, 0.4, 10, longGPT},
	"gpt-6.2-astra": {8, 40, 0.4, 10, longGPT},
	"gpt-6-astra":   {10, 50, 1, 12.5, longGPT},
	"gpt-6.2-sol":   {2, 10, 0.1, 2.5, longGPT},
	"gpt-6.1-sol":   {2, 10, 0.1, 2.5, longGPT},
	"gpt-6-sol":     {2, 10, 0.2, 2.5, longGPT},
	"gpt-5.6-sol":   {4, 20, 0.4, 5, longGPT},
	"gpt-6.1-terra": {1, 5, 0.05, 1.25, longGPT},
	"gpt-5.6-terra": {2, 12, 0.2, 2.5, longGPT},
	"gpt-6-luna":    {0.1, 0.5, 0.01, 0.125, longGPT},
	"gpt-5.6-luna":  {0.2, 1.2, 0.02, 0.25, longGPT},
	"gpt-5.5-pro":   {30, 180, 30, 30, longGPT},
	"gpt-5.5":       {5, 30, 0.5, 5, longGPT},
	"gpt-5.4":       {2.5, 15, 0.25, 2.5, longGPT},
	"gpt-5.4-mini":  {0.75, 4.5, 0.075, 0.75, flat},
	"gpt-5.4-nano":  {0.2, 1.25, 0.02, 0.2, flat},
	"gpt-5.3-codex": {1.75, 14, 0.175, 1.75, flat},
	"gpt-5.2":       {1.75, 14, 0.175, 1.75, flat},
	"gpt-5.1":       {1.25, 10, 0.125, 1.25, flat},
	"gpt-5":         {1.25, 10, 0.125, 1.25, flat},
	"gpt-5-mini":    {0.25, 2, 0.025, 0.25, flat},
	"gpt-5-nano":    {0.05, 0.4, 0.005, 0.05, flat},
	"gpt-4.1":       {2, 8, 0.5, 2, flat},
	"gpt-4.1-mini":  {0.4, 1.6, 0.1, 0.4, flat},
	"gpt-4o":        {2.5, 10, 1.25, 2.5, flat},
	"gpt-4o-mini":   {0.15, 0.6, 0.075, 0.15, flat},
	"o3":            {2, 8, 0.5, 2, flat},
}

const (
	hourWriteFactor = 2 // of the price of input
	priorityFactor  = 2
	webSearchUSD    = 0.01
)

var (
	date    = regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)
	version = regexp.MustCompile(`-[\d.]+\b`)
)

// dearest has the highest prices of each family, such as claude-sonnet, and under "" of all.
var dearest = sync.OnceValue(func() map[string]price {
	families := map[string]price{}
	for id, p := range list {
		for _, family := range []string{version.ReplaceAllString(id, ""), ""} {
			f := families[family]
			families[family] = price{max(f.input, p.input), max(f.output, p.output), max(f.cacheRead, p.cacheRead), max(f.cacheWrite, p.cacheWrite), flat}
		}
	}
	return families
})

// Prices are those that override the list. The zero Prices has none.
type Prices struct{ own map[string]price }

// ParsePrices reads a JSON object of prices by model, or "".
func ParsePrices(text string) (Prices, error) {
	malformed := errors.New(`it is not a JSON object such as {"my-model": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}}`)
	var written map[string]map[string]float64
	if json.Unmarshal([]byte(cmp.Or(text, "{}")), &written) != nil {
		return Prices{}, malformed
	}
	prices := Prices{map[string]price{}}
	for id, amounts := range written {
		p := price{-1, -1, amounts["input"], amounts["input"], flat}
		fields := map[string]*float64{"input": &p.input, "output": &p.output, "cache_read": &p.cacheRead, "cache_write": &p.cacheWrite}
		for name, amount := range amounts {
			if fields[name] == nil {
				return Prices{}, malformed
			}
			*fields[name] = amount
		}
		if min(p.input, p.output, p.cacheRead, p.cacheWrite) < 0 {
			return Prices{}, malformed
		}
		prices.own[id] = p
	}
	return prices, nil
}

// of takes the first of a call's models that has a price. So that no cap can be
// passed by naming another, that costs as much as the dearest of its family, or of all.
func (p Prices) of(models ...string) price {
	for _, table := range []map[string]price{p.own, list} {
		for _, id := range models {
			for _, name := range []string{id, date.ReplaceAllString(id, "")} {
				if found, has := table[name]; has {
					return found
				}
			}
		}
	}
	return cmp.Or(dearest()[version.ReplaceAllString(cmp.Or(models...), "")], dearest()[""])
}

func (p price) cost(u wire.Usage) float64 {
	hour := min(u.HourWrites, u.CacheWriteTokens)
	in := p.input*(float64(u.InputTokens)+hourWriteFactor*float64(hour)) + p.cacheRead*float64(u.CacheReadTokens) + p.cacheWrite*float64(u.CacheWriteTokens-hour)
	out := p.output * float64(u.OutputTokens)
	if p.long != flat && u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens > p.long.above {
		in, out = in*p.long.input, out*p.long.output
	}
	if u.Priority {
		in, out = in*priorityFactor, out*priorityFactor
	}
	return (in+out)/1e6 + webSearchUSD*float64(u.WebSearches)
}
