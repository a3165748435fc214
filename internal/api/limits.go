package api

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/limit"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/site"
)

const (
	// maxBody is that of a route which names none.
	maxBody = 1 << 20
	// maxValues is more than a body of refs can hold. Decoded, a value takes a hundred times the two bytes that it can be written in.
	maxValues = 1_000_000
	// bodyPatience lets the largest body through a slow line.
	bodyPatience = 5 * time.Minute

	// What one person may have under way, streams included, and what may come from one address with no token.
	maxRequests, maxHeld                   = 2048, 512 << 20
	maxStrangersRequests, maxStrangersHeld = 1024, 64 << 20
	// maxPerSecond is for either.
	maxPerSecond = 500
)

var (
	personsShare   = share("one person", maxRequests, maxHeld)
	strangersShare = share("one address with no token", maxStrangersRequests, maxStrangersHeld)
	errTooFast     = metrics.Caps.Mark(fault.Blocked.Errorf("one caller may send %d requests a second", maxPerSecond).Hint("Send fewer at once."))
)

func share(whose string, requests int, bytes int64) limit.Share {
	return limit.Share{Seats: requests, Bytes: bytes, TooMuch: metrics.Caps.Mark(
		fault.Blocked.Errorf("%s may have %d requests and streams under way, with %d MiB of bodies", whose, requests, bytes>>20).
			Hint("Wait for some to end, or close sessions and forwards."))}
}

// seated calls next, in its turn, if the caller has room for one more request. That is judged before its body is read.
func (a *api) seated(call huma.Context, r route, caller access.Person, next func(huma.Context)) {
	holder, share := caller.ID, personsShare
	if holder == "" {
		holder, share = "@"+site.Network(call.Context()), strangersShare
	}
	seat, err := a.room.Enter(holder, share)
	if err == nil {
		defer seat.Leave()
		size := call.Operation().MaxBodyBytes
		if request, _ := humago.Unwrap(call); request.ContentLength >= 0 {
			size = min(size, request.ContentLength)
		}
		err = seat.Take(size + r.answer)
	}
	if err == nil {
		err = a.pace.Wait(call.Context(), holder)
	}
	if err != nil {
		a.refuse(call, err)
		return
	}
	next(call)
}

// boundedJSON is the one format of bodies.
var boundedJSON = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(data []byte, into any) error {
	if countValues(data) > maxValues {
		return fmt.Errorf("the body has more than %d values", maxValues)
	}
	return json.Unmarshal(data, into)
}}

// countValues goes by what stands between them, and so needs no valid JSON and no memory.
func countValues(data []byte) (count int) {
	for i, inString := 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}
