package model

import (
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
)

func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, key keyring.ModelKey, path string) (failure error) {
	proxy := httputil.ReverseProxy{
		Transport: g.Providers.transport, FlushInterval: -1, ErrorLog: slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			g.Providers.address(p.Out, key, path)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			failure = withStatus(http.StatusBadGateway, fault.Failed.Errorf("calling %s: %w", key.API, err))
		},
	}
	proxy.ServeHTTP(w, r)
	return failure
}
