package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestSupportIsToldWhatIsHidden(t *testing.T) {
	t.Parallel()
	p, receiver := newPlatform(t), newShop(t, http.StatusGone)
	receiver.answer(http.StatusGone, "no such payer")
	p.node.Do(http.MethodPost, "/v1/tenants/acme/endpoints", `{"url":"`+receiver.url+`"}`)
	p.publish("acme", paid("evt_1", "pay_1"))
	support := p.with("--key", p.node.NewKey(webhook.Tenant{Env: webhook.Live}, webhook.ScopeSupport).Token)

	shown := support.until("events show evt_1", "410 Gone")
	has(t, shown, "Data "+hiddenData, "its answer is hidden")
	lacks(t, shown, "paid", "payer")
	has(t, support.ok("payments show pay_1"), "State "+hiddenData)
	has(t, support.ok("events replay evt_1"), "Replaying")
}

func TestAnErasedEventOffersNoReplay(t *testing.T) {
	for _, deliveries := range [][]webhook.Delivery{nil, {{Status: webhook.Failed, Reason: new(webhook.Exhausted)}}} {
		event := webhook.Event{
			Envelope: webhook.Envelope{Head: webhook.Head{Erased: true}, Data: []byte("null")}, Deliveries: deliveries,
		}
		var out strings.Builder
		s := &session{printer: printer{Streams: Streams{Out: &out}}}
		servertest.Must(t, s.showEvent(event, nil))
		servertest.Must(t, s.showReport(event.Report(), nil))
		equal(t, "mentions", strings.Count(out.String(), erasedData), 2)
		lacks(t, out.String(), "replay", "null")
	}
}
