// Package mercadopago reads Mercado Pago's notifications, payments and orders.
package mercadopago

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Kind describes Mercado Pago.
var Kind = provider.Kind{
	Name:     "mercadopago",
	Title:    "Mercado Pago",
	Settings: []provider.Setting{provider.UnsignedHints, provider.Settle},
	Lists:    true,
	Searches: searches,
	Reconcile: webhook.Reconcile{
		BaseURL:       "https://api.mercadopago.com",
		LookupPath:    paymentRoute,
		StatusField:   "status",
		FinalStatuses: []string{"approved", "rejected", "cancelled", "canceled", "refunded", "charged_back"},
		ChangeFields:  []string{"status_detail", "transaction_amount_refunded"},
	},
	UnfitTokens: []provider.UnfitToken{
		provider.Unfit(`^(APP_USR|TEST)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`,
			"is a public key, which cannot read payments: give the application's access token"),
		provider.Unfit(`^TG-`,
			"is a refresh token or an authorisation code: give the access token that it is exchanged for"),
	},
	Sample: &sampler,
	New: func(s webhook.SourceSettings, secrets []string) (provider.Provider, error) {
		return mercadoPago{provider.NewAPI(s), secrets}, nil
	},
}

type mercadoPago struct {
	provider.API
	secrets []string
}

var (
	errIPN = provider.Refuse(webhook.RefusedUnverifiable,
		"this is a legacy IPN (?topic=…&id=…), whose signature cannot be checked with any secret: turn IPN off, add source_news=webhooks to notification_url, or set unsigned_hints so that it causes a lookup")
	errQueryLost = provider.Refuse(webhook.RefusedAltered,
		"the secret is right, but the URL has lost the query parameter data.id, which is signed: let the proxy pass on the query")
	errRequestIDLost = provider.Refuse(webhook.RefusedAltered,
		"the signature does not match, and the request lacks the header x-request-id, which Mercado Pago signs: let the proxy pass it on")
)

func (p mercadoPago) Verify(_ context.Context, r provider.Request) ([]webhook.Arrival, error) {
	dataID := strings.TrimSpace(r.Query.Get("data.id"))
	if err := verify(r, p.secrets, dataID); err != nil {
		return nil, explain(r, p.secrets, dataID, err)
	}
	topic := cmp.Or(provider.Field(r.Body, "type"), r.Query.Get("type"), provider.Field(r.Body, "topic"))
	arrival := webhook.Arrival{
		EventID: provider.Field(r.Body, "id"), Type: typeOf(topic, provider.Field(r.Body, "action")),
		Account: provider.Field(r.Body, "user_id"),
	}
	// The body is not signed, so it must neither name the payment nor shadow another payment's event.
	arrival.Key = strconv.Quote(strings.ToLower(dataID)) + provider.EventKey(arrival.EventID, r.Body)
	switch {
	case topic == "payment":
		arrival.PaymentID = dataID
	case p.LookupPath != paymentRoute && p.LookupPath != "": // the source's own route knows only payments
	case (topic == "order" || topic == "orders") && isOrder(dataID):
		arrival.PaymentID = strings.ToUpper(dataID) // the signature holds in either case
	default:
		arrival.Hint.PaymentID = leadOf(topic, dataID, r.Body)
	}
	return []webhook.Arrival{arrival}, nil
}

// leadOf returns what to look up for a notification that is about something else than a payment.
// The ids in its body are not signed, which does no harm to a hint: only the lookup is believed.
func leadOf(topic, dataID string, body []byte) string {
	switch paymentID := provider.Field(body, "data.payment_id"); topic {
	case "topic_chargebacks_wh", "chargebacks", "stop_delivery_op_wh":
		if isNumber(paymentID) {
			return paymentID
		}
	case "topic_merchant_order_wh", "merchant_order":
		if id := cmp.Or(dataID, provider.FirstAt(body, "data.id", "id")); isNumber(id) {
			return merchantOrderPrefix + id
		}
	}
	return ""
}

// verify does not check the signed time, since a retry may keep the first one.
func verify(r provider.Request, secrets []string, dataID string) error {
	timestamp, signatures := provider.TimeAndSignatures(r.Header.Get("X-Signature"), "ts")
	if timestamp == "" || len(signatures) == 0 {
		return provider.Unsigned("the header x-signature with ts and v1")
	}
	if strings.Contains(dataID, ";") { // It would take in the next part of another notification's signed text.
		return provider.ErrWrongSecret
	}
	signs := func(id string) error {
		manifest := labelled("id", id) + labelled("request-id", strings.TrimSpace(r.Header.Get("X-Request-Id"))) +
			labelled("ts", timestamp)
		return provider.VerifyHMAC(secrets, signatures, provider.Hex, []byte(manifest))
	}
	// Mercado Pago's libraries sign the id as it is, and its guide says to lower-case it.
	err := signs(dataID)
	if lowerID := strings.ToLower(dataID); err != nil && lowerID != dataID {
		return signs(lowerID)
	}
	return err
}

// explain looks for a better cause of a refusal than the one that the signature gave.
func explain(r provider.Request, secrets []string, dataID string, refusal error) error {
	switch {
	case isIPN(r):
		return errIPN
	case !errors.Is(refusal, provider.ErrWrongSecret):
		return refusal
	case dataID == "" && verify(r, secrets, provider.Field(r.Body, "data.id")) == nil:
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

// typeOf prefers the action, which is "payment.updated" in some topics and a bare "updated" in others.
func typeOf(topic, action string) string {
	if topic == "" || strings.Contains(action, ".") {
		return action
	}
	return provider.Refined(topic, action)
}

// HintIn finds what a chargeback or a merchant order leads to. It has only the body, since the query is not stored.
func (p mercadoPago) HintIn(body []byte) webhook.Hint {
	if p.LookupPath != paymentRoute {
		return webhook.Hint{}
	}
	return webhook.Hint{PaymentID: leadOf(provider.FirstAt(body, "type", "topic"), "", body)}
}

func isIPN(r provider.Request) bool {
	return strings.TrimSpace(r.Query.Get("data.id")) == "" && r.Query.Has("topic")
}

// UnsignedHint reads a legacy IPN. That of a chargeback has the chargeback's id, and so names no payment.
func (p mercadoPago) UnsignedHint(r provider.Request) (paymentID string, isUnsigned bool) {
	if !isIPN(r) {
		return "", false
	}
	switch id, topic := r.Query.Get("id"), r.Query.Get("topic"); {
	case !isNumber(id) || id[0] == '0': // zeros in front would give one payment many ids
	case topic == "payment":
		return id, true
	case topic == "merchant_order" && p.LookupPath == paymentRoute:
		return merchantOrderPrefix + id, true
	}
	return "", true
}
