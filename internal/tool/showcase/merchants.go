package showcase

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The invented merchants.
const (
	roastery = "cafe-altiplano"
	bookshop = "libreria-quipu"
	bicycles = "bicis-condor"
	hostel   = "hostal-salar"
	weavers  = "tejidos-inti"
	market   = "mercado-puna"
)

// reply is a merchant's answer. The zero value drops the connection.
type reply struct {
	status int
	body   string
}

var (
	received    = reply{http.StatusOK, `{"received":true}`}
	dropped     = reply{}
	badGateway  = reply{http.StatusBadGateway, "<html>\n<head><title>502 Bad Gateway</title></head>\n<body><h1>502 Bad Gateway</h1></body>\n</html>"}
	maintenance = reply{http.StatusServiceUnavailable, `{"error":"deploy in progress"}`}
	noDatabase  = reply{http.StatusInternalServerError, `{"error":"could not connect to the orders database"}`}
	notFound    = reply{http.StatusNotFound, "Cannot POST /erp"}
	gone        = reply{http.StatusGone, `{"error":"this integration was removed"}`}
)

// spell is a way of answering that began a while ago, and lasts until the next one.
type spell struct {
	ago time.Duration
	reply
}

// receiver is one of a merchant's servers. Before its first spell it takes everything.
type receiver struct {
	tenant, id, description string
	eventTypes              []string
	spells                  []spell
}

var receivers = []receiver{
	{tenant: webhook.OperatorTenant, id: "alerts", description: "On-call alerts"},
	{tenant: weavers, id: "store", description: "Online store", eventTypes: []string{"payment.*"}},
	{tenant: weavers, id: "erp", description: "Accounting system", eventTypes: []string{"payout.*"}, spells: []spell{{historyLength, notFound}}},
	{tenant: hostel, id: "bookings", description: "Booking engine", spells: []spell{{7 * time.Hour, gone}}},
	{tenant: bicycles, id: "rentals", description: "Rental app"},
	{tenant: market, id: "app", description: "Marketplace backend"},
	{tenant: roastery, id: "warehouse", description: "Warehouse", eventTypes: []string{"payment.approved"}},
	{tenant: roastery, id: "shop", description: "Web shop", spells: []spell{{outageStart, maintenance}, {outageEnd, received}}},
	{tenant: bookshop, id: "orders", description: "Order service", spells: []spell{
		{missedAgo + 20*time.Minute, badGateway}, {missedAgo - 90*time.Second, dropped}, {missedAgo - 6*time.Minute, noDatabase},
		{0, received}, // mended just now, so that a replay succeeds
	}},
}

func (r receiver) path() string { return "/" + r.tenant + "/" + r.id }

func (r receiver) replyAt(ago time.Duration) reply {
	answer := received
	for _, s := range r.spells {
		if ago <= s.ago {
			answer = s.reply
		}
	}
	return answer
}

func (s *show) mountMerchants(routes *http.ServeMux) {
	for _, r := range receivers {
		routes.HandleFunc("POST "+r.path(), func(w http.ResponseWriter, _ *http.Request) {
			answer := r.replyAt(s.clock.behind())
			if answer == dropped {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(answer.status)
			_, _ = io.WriteString(w, answer.body)
		})
	}
}

func (s *show) createEndpoints(ctx context.Context) error {
	for _, r := range receivers {
		endpoint := webhook.NewEndpoint{ID: r.id}
		endpoint.URL, endpoint.Description, endpoint.EventTypes = s.world+r.path(), r.description, r.eventTypes
		if err := call(ctx, s.platform, http.MethodPost, client.Tenant(r.tenant, "endpoints"), endpoint); err != nil {
			return err
		}
	}
	return nil
}
