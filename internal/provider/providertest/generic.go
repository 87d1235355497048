package providertest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Generic returns a made-up provider that Chasqui knows by settings alone. It has no list, so after
// a final status only a webhook or a watch brings a refund to light.
func Generic(options Options) *Mock { return newMock(generic{}, options) }

type generic struct{}

type genericCharge struct {
	ID       string `json:"id"`
	State    string `json:"state"`
	Amount   int64  `json:"amount_cents"`
	Refunded int64  `json:"refunded_cents"`
}

type genericAnswer struct {
	Charge genericCharge `json:"charge"`
}

func (generic) settings() webhook.SourceSettings {
	return webhook.SourceSettings{
		Provider:       "hmac",
		TypeField:      "event",
		PaymentIDField: "charge.id",
		HMAC: &webhook.HMAC{
			Header: "X-Acme-Signature", Prefix: "sha256=", Encoding: "base64",
			SignedText: "{timestamp}.{body}", TimestampHeader: "X-Acme-Timestamp", IDField: "event_id",
		},
		Reconcile: &webhook.Reconcile{
			LookupPath: "/api/charges/{id}", TokenHeader: "X-Api-Key", StatusField: "charge.state",
			FinalStatuses: []string{"paid", "declined", "refunded"}, ChangeFields: []string{"charge.refunded_cents"},
		},
	}
}

func (generic) paymentID(number int) string { return fmt.Sprintf("chg_%d", number) }

func (generic) status(p payment) string {
	if p.stage == Paid && p.refunded == p.amount {
		return "refunded"
	}
	return [...]string{Pending: "open", Processing: "processing", Paid: "paid", Failed: "declined", Disputed: "disputed"}[p.stage]
}

func (generic) read(answer []byte) (State, error) {
	var a genericAnswer
	err := json.Unmarshal(answer, &a)
	return State{ID: a.Charge.ID, Status: a.Charge.State, Refunded: a.Charge.Refunded}, err
}

func (g generic) charge(p payment) genericCharge {
	return genericCharge{ID: p.id, State: g.status(p), Amount: p.amount, Refunded: p.refunded}
}

func (g generic) notify(c change) Notification {
	body := fmt.Appendf(nil, `{"event_id":"ev_%d","event":"charge.%s","charge":%s}`, c.number, g.status(c.payment), encode(g.charge(c.payment)))
	return Notification{Body: body, sign: func(at time.Time) http.Header {
		timestamp := strconv.FormatInt(at.Unix(), 10)
		signature := base64.StdEncoding.EncodeToString(mac(timestamp + "." + string(body)))
		return http.Header{"X-Acme-Timestamp": {timestamp}, "X-Acme-Signature": {"sha256=" + signature}}
	}}
}

func (generic) authorized(r *http.Request) bool { return r.Header.Get("X-Api-Key") == Token }

func (generic) refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, fmt.Appendf(nil, `{"error":%s}`, encode(message)))
}

func (g generic) route(routes *http.ServeMux, m *Mock) {
	routes.HandleFunc("GET /api/charges/{id}", func(w http.ResponseWriter, r *http.Request) {
		p, ok := m.find(r.PathValue("id"))
		if !ok {
			g.refuse(w, http.StatusNotFound, "no such charge")
			return
		}
		reply(w, http.StatusOK, encode(genericAnswer{g.charge(p)}))
	})
}
