package provider

import (
	"cmp"
	"errors"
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

var (
	errIPN = &Refusal{webhook.RefusedUnverifiable,
		"this is a legacy IPN (?topic=…&id=…), whose signature cannot be checked with any secret: turn IPN off, or add source_news=webhooks to notification_url"}
	errQueryLost = &Refusal{webhook.RefusedAltered,
		"the secret is right, but the URL has lost the query parameter data.id, which is signed: let the proxy pass on the query"}
	errRequestIDLost = &Refusal{webhook.RefusedAltered,
		"the signature does not match, and the request lacks the header x-request-id, which Mercado Pago signs: let the proxy pass it on"}
)

func mercadoPagoReader(_ webhook.SourceSettings, secrets []string) (reader, error) {
	return func(r Request, _ time.Time) (webhook.Arrival, error) {
		dataID := strings.TrimSpace(r.Query.Get("data.id"))
		if err := verifyMercadoPago(r, secrets, dataID); err != nil {
			return webhook.Arrival{}, explainMercadoPago(r, secrets, dataID, err)
		}
		topic := cmp.Or(field(r.Body, "type"), r.Query.Get("type"), field(r.Body, "topic"))
		arrival := webhook.Arrival{
			EventID: field(r.Body, "id"), Type: mercadoPagoType(topic, field(r.Body, "action")), Account: field(r.Body, "user_id"),
		}
		// The body is not signed, so it must neither name the payment nor shadow another payment's event.
		arrival.Key = strconv.Quote(strings.ToLower(dataID)) + eventKey(arrival.EventID, r.Body)
		if topic == "payment" {
			arrival.PaymentID = dataID
		}
		return arrival, nil
	}, nil
}

// verifyMercadoPago does not check the signed time, since a retry may keep the first one.
func verifyMercadoPago(r Request, secrets []string, dataID string) error {
	timestamp, signatures := timeAndSignatures(r.Header.Get("X-Signature"), "ts")
	if timestamp == "" || len(signatures) == 0 {
		return unsigned("the header x-signature with ts and v1")
	}
	verify := func(id string) error {
		manifest := labelled("id", id) + labelled("request-id", strings.TrimSpace(r.Header.Get("X-Request-Id"))) + labelled("ts", timestamp)
		return verifyHMAC(secrets, signatures, inHex, []byte(manifest))
	}
	// Mercado Pago's libraries sign the id as it is, and its guide says to lower-case it.
	err := verify(dataID)
	if lowerID := strings.ToLower(dataID); err != nil && lowerID != dataID {
		return verify(lowerID)
	}
	return err
}

// explainMercadoPago looks for a better cause of a refusal than the one that the signature gave.
func explainMercadoPago(r Request, secrets []string, dataID string, refusal error) error {
	switch {
	case dataID == "" && r.Query.Has("topic"):
		return errIPN
	case !errors.Is(refusal, errWrongSecret):
		return refusal
	case dataID == "" && verifyMercadoPago(r, secrets, field(r.Body, "data.id")) == nil:
		return errQueryLost
	case r.Header.Get("X-Request-Id") == "":
		return errRequestIDLost
	}
	return refusal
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
