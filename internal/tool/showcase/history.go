package showcase

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// historyLength lets a delivery run through the whole default schedule.
	historyLength = 42 * time.Hour

	// The roastery's shop was down between these.
	outageStart = 14*time.Hour + 10*time.Minute
	outageEnd   = 13*time.Hour + 35*time.Minute

	// The bookshop never heard of this payment.
	missedPayment = "pay_7c41e09b52"
	missedAgo     = 47 * time.Minute
)

func (s *show) history() []scene {
	setUp := []scene{{historyLength, s.createEndpoints}, {20 * time.Hour, s.createSources}}
	return slices.Concat(setUp, s.trade(), s.incidents())
}

// trade is a day of sales, slow at night, and the last minutes one sale at a time.
func (s *show) trade() (scenes []scene) {
	for ago := webhook.Day; ago > 0; ago -= time.Hour {
		scenes = append(scenes, scene{ago, s.tradeForAnHour})
	}
	for ago := 40 * time.Minute; ago > 0; ago -= 75 * time.Second {
		scenes = append(scenes, scene{ago, s.trickle})
	}
	return scenes
}

func (s *show) tradeForAnHour(ctx context.Context) error {
	ago := s.clock.behind()
	bustle := 1.25 + math.Cos((ago.Hours()-4)*2*math.Pi/24)
	for tenant, size := range map[string]float64{roastery: 11, bookshop: 2, bicycles: 4, hostel: 1.5, weavers: 7} {
		if err := s.sell(ctx, tenant, int(size*bustle*(0.8+0.4*s.chance.Float64()))); err != nil {
			return err
		}
	}
	if ago >= 20*time.Hour {
		return nil
	}
	return s.charge(ctx, s.inboxes[int(ago.Hours())%len(s.inboxes)])
}

func (s *show) incidents() []scene {
	const lostPayout, settledPayout, resent = "evt_payout_2291", "evt_payout_2292", "evt_order_58113"
	payout := func(id string) webhook.Publication {
		r := s.newPayment("paid")
		r.ID, r.Method, r.Reference = "po"+r.ID[len("pay"):], "bank_transfer", "weekly settlement"
		return s.eventOf("payout", r, id)
	}
	missed := s.newPayment("pending")
	missed.ID = missedPayment
	announce := func(tenant string, payment resource, status, id string) func(context.Context) error {
		payment.Status = status
		return func(ctx context.Context) error {
			return s.publish(ctx, tenant, s.eventOf(webhook.PaymentResource, payment, id))
		}
	}
	return []scene{
		{historyLength - time.Hour, func(ctx context.Context) error {
			return s.publish(ctx, weavers, payout(lostPayout), payout(settledPayout))
		}},
		{19 * time.Hour, bySupport(s, http.MethodPost, client.Tenant(roastery, "endpoints", "warehouse", "rotate-secret"), webhook.Rotation{})},
		{outageStart - time.Minute, announce(roastery, s.newPayment(""), "approved", resent)},
		{outageEnd - 5*time.Minute, bySupport(s, http.MethodPost, client.Tenant(roastery, "events", resent, "replay"),
			webhook.Replay{Reason: "Ticket 4821: the shop is back after its deploy"})},
		{outageEnd - 9*time.Minute, func(ctx context.Context) error {
			return call(ctx, s.support, http.MethodPost, client.Tenant(roastery, "endpoints", "shop", "recover"),
				webhook.Recovery{Since: webhook.Time(s.clock.now().Add(-time.Hour)), Reason: "Ticket 4821: everything else from the outage"})
		}},
		{5*time.Hour + 20*time.Minute, s.misdeliver},
		{2*time.Hour + 30*time.Minute, bySupport(s, http.MethodPatch, client.Tenant(bicycles, "endpoints", "rentals"), struct {
			Status webhook.EndpointStatus `json:"status"`
		}{webhook.Paused})},
		{95 * time.Minute, bySupport(s, http.MethodPost, client.Tenant(weavers, "events", settledPayout, "dismiss"),
			webhook.Dismissal{Reason: "Ticket 4850: the merchant booked this payout by hand"})},
		{missedAgo + 25*time.Minute, announce(bookshop, missed, "pending", "")},
		{missedAgo, announce(bookshop, missed, "approved", "")},
	}
}

func bySupport[Body any](s *show, method, path string, body Body) func(context.Context) error {
	return func(ctx context.Context) error { return call(ctx, s.support, method, path, body) }
}
