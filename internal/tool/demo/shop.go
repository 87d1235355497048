package demo

import (
	"context"
	"io"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// reply is a shop's answer. A shop never drops the connection instead: over plain HTTP on a port of its own,
// the attempt's error would suggest that the port serves TLS.
type reply struct {
	status int
	body   string
}

var (
	received    = reply{http.StatusOK, `{"received":true}`}
	badGateway  = reply{http.StatusBadGateway, "<html>\n<head><title>502 Bad Gateway</title></head>\n<body><h1>502 Bad Gateway</h1></body>\n</html>"}
	maintenance = reply{http.StatusServiceUnavailable, `{"error":"deploy in progress"}`}
	noDatabase  = reply{http.StatusInternalServerError, `{"error":"could not connect to the orders database"}`}
	notFound    = reply{http.StatusNotFound, "Cannot POST /erp"}
	gone        = reply{http.StatusGone, `{"error":"this integration was removed"}`}
)

// openShop puts a merchant's server on the stage, and creates its endpoint. The server replies as answer says.
func (s *stage) openShop(ctx context.Context, as client.Client, tenant string, endpoint webhook.NewEndpoint, answer func(*http.Request) reply) error {
	path := "/" + tenant + "/" + endpoint.ID
	s.world.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		given := answer(r)
		w.WriteHeader(given.status)
		_, _ = io.WriteString(w, given.body)
	})
	endpoint.URL = s.worldURL + path
	return call(ctx, as, http.MethodPost, client.Tenant(tenant, "endpoints"), endpoint)
}
