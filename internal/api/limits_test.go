package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hangar/hangar/internal/access"
)

func TestOnePersonsFloodIsRefusedAndAnotherIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAPI(Parts{}, http.NewServeMux())
		var served, refused atomic.Int32
		send := func(person string) {
			w := httptest.NewRecorder()
			call := humago.NewContext(&huma.Operation{}, httptest.NewRequest(http.MethodGet, "/api/me", nil), w)
			a.seated(call, route{}, access.Person{ID: person}, func(huma.Context) { served.Add(1) })
			if w.Code == http.StatusForbidden && strings.Contains(w.Body.String(), "500 requests a second") {
				refused.Add(1)
			}
		}
		for range 5 * maxPerSecond {
			send("ann")
		}
		var flood sync.WaitGroup
		for range maxPerSecond + 7 {
			flood.Go(func() { send("ann") })
		}
		synctest.Wait()
		send("bob")
		if flood.Wait(); served.Load() != 6*maxPerSecond+1 || refused.Load() != 7 {
			t.Errorf("%d were served, and %d refused", served.Load(), refused.Load())
		}
	})
}
