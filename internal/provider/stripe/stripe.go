// Package stripe reads Stripe's webhooks, PaymentIntents, Checkout Sessions, invoices, disputes and list of events.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Kind describes Stripe.
var Kind = provider.Kind{
	Name:     "stripe",
	Title:    "Stripe",
	Settings: []provider.Setting{provider.Account},
	Lists:    true,
	Reconcile: webhook.Reconcile{
		BaseURL:       "https://api.stripe.com",
		LookupPath:    intentRoute,
		StatusField:   "status",
		FinalStatuses: []string{"succeeded", "canceled"},
		ChangeFields:  []string{"latest_charge.amount_refunded", "latest_charge.disputed"},
	},
	TokenMode: keyMode,
	UnfitTokens: []provider.UnfitToken{
		provider.Unfit(`^pk_`, "is a publishable key, which cannot read payments"+giveKey),
		provider.Unfit(`^ek_`, "is an ephemeral key, which is for one customer"+giveKey),
		provider.Unfit(`^whsec_`, "is a webhook's signing secret"+giveKey),
	},
	UntriedPermissions: "That a restricted key has each permission: events, PaymentIntents, charges, Checkout " +
		"Sessions, disputes, invoices and subscriptions. The list needs only the first. Only a disputed payment " +
		"needs disputes, and only a customer's payment the last two.",
	CheckCredentials: checkContext,
	Warnings:         warnings,
	Sample:           &sampler,
	New: func(s webhook.SourceSettings, secrets []string) (provider.Provider, error) {
		return stripe{provider.NewAPI(s).WithDefault(versionHeader, apiVersion), secrets}, nil
	},
}

const giveKey = ": give a secret or restricted key, which begins with sk_ or rk_"

var keyMode = provider.ModeIn(`^[srp]k_(?:org_)?(test|live)_`)

func checkContext(api provider.API) error {
	if strings.HasPrefix(api.Token, "sk_org") && api.Header(contextHeader) == "" {
		return apperr.Invalid("reconcile.headers",
			"must have %s with the account's id, since the token is an organisation's key", contextHeader)
	}
	return nil
}

func warnings(s webhook.SourceChange, _ webhook.Environment) []webhook.Warning {
	if isAPIKey := keyMode(s.Secret) != ""; isAPIKey {
		return []webhook.Warning{webhook.Warn("secret",
			"is an API key; the signing secret of a Stripe webhook endpoint begins with whsec_")}
	}
	return nil
}

type stripe struct {
	provider.API
	secrets []string
}

var errTestMode = provider.Refuse(webhook.RefusedUnverifiable,
	"this is an event of Stripe's test mode, which has secrets of its own, and the source is live: send test events to a source in the environment test")

func (p stripe) Verify(ctx context.Context, r provider.Request) ([]webhook.Arrival, error) {
	timestamp, signatures := provider.TimeAndSignatures(r.Header.Get("Stripe-Signature"), "t")
	if timestamp == "" || len(signatures) == 0 {
		return nil, provider.Unsigned("the header Stripe-Signature with t and v1")
	}
	err := provider.VerifyHMAC(p.secrets, signatures, provider.Hex, []byte(timestamp+"."), r.Body)
	if errors.Is(err, provider.ErrWrongSecret) && r.Live && provider.IsFalse(r.Body, "livemode") {
		err = errTestMode
	}
	if err = cmp.Or(err, provider.CheckClock(timestamp, r.Now)); err != nil {
		return nil, err
	}
	arrival := p.describe(r.Body)
	// Stripe sends an event of its first API in a thin form too, whose type begins with "v1.".
	if strings.HasPrefix(arrival.Type, "v1.") && (!arrival.TestMode || !r.Live) {
		arrival.Key = provider.EventKey(cmp.Or(p.snapshotTwin(ctx, r, arrival), arrival.EventID), r.Body)
	}
	return []webhook.Arrival{arrival}, nil
}

func (p stripe) describe(body []byte) webhook.Arrival {
	// A thin event's context is a path of accounts, which ends with the one that the event belongs to.
	account := lastAccount(provider.FirstAt(body, "account", "context"))
	arrival := webhook.Arrival{
		EventID: provider.Field(body, "id"), Type: provider.Field(body, "type"), Account: account,
		TestMode: provider.IsFalse(body, "livemode"), Hint: webhook.Hint{Account: account, Signed: true},
	}
	related := provider.Field(body, "related_object.id")
	switch {
	case strings.HasPrefix(arrival.Type, "payment_intent."):
		arrival.PaymentID = provider.Field(body, "data.object.id")
	case provider.Field(body, "related_object.type") == "payment_intent":
		arrival.PaymentID = related
	default: // a charge, refund, dispute, Checkout Session or an invoice's payment
		arrival.PaymentID = intentOf(body, "data.object.")
	}
	if arrival.Hint.PaymentID = arrival.PaymentID; arrival.PaymentID != "" ||
		p.LookupPath != intentRoute && p.LookupPath != "" {
		return arrival
	}
	switch {
	case strings.HasPrefix(arrival.Type, "checkout.session."):
		arrival.PaymentID = provider.Field(body, "data.object.id")
		arrival.Hint.PaymentID = arrival.PaymentID
	case isSession(related) || isInvoice(related) || pointerRoute(related) != "":
		arrival.Hint.PaymentID = related // a lookup finds its PaymentIntent
	default:
		arrival.Hint.PaymentID = invoiceHint(arrival.Type, body)
	}
	return arrival
}

// intentOf returns the id of the PaymentIntent that an object names, expanded or not.
func intentOf(body []byte, object string) string {
	return provider.FirstAt(body, object+"payment_intent", object+"payment_intent.id", object+"payment.payment_intent",
		object+"payment.payment_intent.id")
}

// twinPatience keeps the answer to a webhook quick when Stripe's API is slow.
const twinPatience = 2 * time.Second

// snapshotTwin returns the id of the snapshot event that a thin event repeats. The webhook need not
// name it, and then only the API does. Without an answer the thin event stands alone, since a
// repeat does less harm than a refusal.
func (p stripe) snapshotTwin(ctx context.Context, r provider.Request, thin webhook.Arrival) string {
	if twin := provider.Field(r.Body, "snapshot_event"); twin != "" || p.Token == "" {
		return twin
	}
	ctx, cancel := context.WithTimeout(ctx, twinPatience)
	defer cancel()
	// The version that the source has chosen can be older than Stripe's second API.
	api := p.inContext(provider.Field(r.Body, "context")).With(versionHeader, apiVersion)
	answer, err := api.FetchObject(ctx, r.Client, "/v2/core/events/{id}", thin.EventID)
	if err != nil {
		return ""
	}
	return provider.Field(answer.Body, "snapshot_event")
}

// HintIn also finds the object of a thin event, which names no payment.
func (p stripe) HintIn(body []byte) webhook.Hint { return p.describe(body).Hint }
