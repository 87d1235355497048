// Package console serves the pages for operators and merchants.
package console

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/service"
)

// Options are what the console stands on.
type Options struct {
	Service   *service.Service
	PublicURL string
	Now       func() time.Time
	Log       *slog.Logger
}

// PortalURL returns the address at which a browser redeems a portal link's token.
func (o Options) PortalURL(r *http.Request, token string) string {
	base := o.PublicURL
	if base == "" {
		base = "http://" + r.Host
	}
	return base + "/console/enter?token=" + token
}

// Mount adds the console's routes to mux.
func Mount(*http.ServeMux, Options) {}
