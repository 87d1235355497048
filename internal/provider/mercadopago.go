package provider

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var mercadoPago = kind{
	name:      "mercadopago",
	newReader: mercadoPagoReader,
	reconcile: webhook.Reconcile{
		BaseURL:       "https://api.mercadopago.com",
		LookupPath:    "/v1/payments/{id}",
		StatusField:   "status",
		FinalStatuses: []string{"approved", "rejected", "cancelled", "canceled", "refunded", "charged_back"},
		ChangeFields:  []string{"status_detail", "transaction_amount_refunded"},
	},
	catchUp: searchMercadoPago,
}

// mercadoPagoReader does not check the signed time, since a retry may keep the first one.
func mercadoPagoReader(_ webhook.SourceSettings, secrets []string) (reader, error) {
	return func(r Request, _ time.Time) (webhook.Arrival, error) {
		timestamp, signatures := timeAndSignatures(r.Header.Get("X-Signature"), "ts")
		if timestamp == "" || len(signatures) == 0 {
			return webhook.Arrival{}, unsigned("the header x-signature with ts and v1")
		}
		dataID, requestID := strings.TrimSpace(r.Query.Get("data.id")), strings.TrimSpace(r.Header.Get("X-Request-Id"))
		signs := func(id string) bool {
			manifest := labelled("id", id) + labelled("request-id", requestID) + labelled("ts", timestamp)
			return signedBy(secrets, signatures, fromHex, []byte(manifest))
		}
		// Mercado Pago's libraries sign the id as it is, and its guide says to lower-case it.
		lowerID := strings.ToLower(dataID)
		if !signs(dataID) && (lowerID == dataID || !signs(lowerID)) {
			return webhook.Arrival{}, errWrongSecret
		}
		topic := cmp.Or(field(r.Body, "type"), r.Query.Get("type"))
		arrival := webhook.Arrival{EventID: field(r.Body, "id"), Type: mercadoPagoType(topic, field(r.Body, "action"))}
		// The body is not signed, so it must neither name the payment nor shadow another payment's event.
		arrival.Key = strconv.Quote(lowerID) + eventKey(arrival.EventID, r.Body)
		if topic == "payment" {
			arrival.PaymentID = dataID
		}
		return arrival, nil
	}, nil
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + ":" + value + ";"
}

// mercadoPagoType prefers the action, which is "payment.updated" in some topics and a bare "updated" in others.
func mercadoPagoType(topic, action string) string {
	if topic == "" || strings.Contains(action, ".") {
		return action
	}
	return refined(topic, action)
}
