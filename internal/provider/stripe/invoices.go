package stripe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file reads invoices. Before the API version 2025-03-31 an invoice and its PaymentIntent name each other. Since
// then neither does, and only the list of invoice payments links them.

const (
	invoiceRoute      = "/v1/invoices/{id}"
	subscriptionRoute = "/v1/subscriptions/{id}"

	noInvoicePermission = provider.MayNotRead +
		"invoices, which tell a payment's subscription, its reference and whether Stripe has given it up: " +
		"let it read invoices and subscriptions"
)

func isInvoice(id string) bool { return strings.HasPrefix(id, "in_") }

// idAt returns the id of the object that a member names, expanded or not.
func idAt(object gjson.Result, path string) string {
	return cmp.Or(object.Get(path).Str, object.Get(path+".id").Str)
}

// invoice is an invoice in any version of the API.
type invoice struct{ gjson.Result }

func (in invoice) id() string { return in.Get("id").Str }

func (in invoice) subscription() string {
	return cmp.Or(idAt(in.Result, "parent.subscription_details.subscription"), idAt(in.Result, "subscription"))
}

// isFirst reports whether the invoice was made together with its subscription.
func (in invoice) isFirst() bool { return in.Get("billing_reason").Str == "subscription_create" }

func (in invoice) isFree() bool { return in.Get("amount_due").Raw == "0" }

// canBringMoney reports whether the invoice has been paid with money, or still can be.
func (in invoice) canBringMoney() bool {
	status := in.Get("status").Str
	return !in.isFree() && status != "void" && status != "draft"
}

// isGivenUp reports whether Stripe will not try to collect the invoice again. It plans no attempt for a subscription's
// first invoice or for one that is sent to the payer either, but there the payer is still expected to pay.
func (in invoice) isGivenUp() bool {
	if status := in.Get("status").Str; status != "open" {
		return status == "uncollectible" || status == "void"
	}
	attempted := in.Get("attempted").Bool() || in.Get("attempt_count").Int() > 0
	// While the invoice advances by itself, the time of the next attempt may only not have been set yet.
	willRetry := in.Get("next_payment_attempt").Int() > 0 || in.Get("auto_advance").Bool()
	return attempted && !willRetry && !in.isFirst() && in.Get("collection_method").Str != "send_invoice"
}

// hasFailed reports whether an unpaid PaymentIntent of that status has failed with its subscription's invoice.
func (in invoice) hasFailed(intentStatus string) bool {
	// The payer is present at a change of plan, and may be about to confirm its payment.
	confirming := intentStatus == "requires_action" && in.Get("status").Str == "open" &&
		in.Get("billing_reason").Str == "subscription_update"
	return in.subscription() != "" && in.isGivenUp() && intentStatus != "processing" && !confirming
}

// invoiceHint returns the invoice to look up for an event about one that names no PaymentIntent, or "".
func invoiceHint(eventType string, body []byte) string {
	action, isAboutInvoice := strings.CutPrefix(eventType, "invoice.")
	in := invoice{provider.ValueAt(body, "data.object")}
	if !isAboutInvoice || !isInvoice(in.id()) || in.isFree() {
		return ""
	}
	if in.isGivenUp() ||
		slices.Contains([]string{"paid", "payment_succeeded", "payment_failed", "payment_action_required"}, action) {
		return in.id()
	}
	return ""
}

// readObject fetches an object that a lookup can go on without. The error is errForbidden if it has to.
func (p stripe) readObject(ctx context.Context, client provider.Doer, route, id string) (gjson.Result, error) {
	answer, err := p.FetchObject(ctx, provider.Confirming(client), route, id)
	if answer.Withheld() || lacksPermission(answer) {
		return gjson.Result{}, errForbidden
	}
	return gjson.ParseBytes(answer.Body), err
}

// readList is readObject for the first page of a list. It keeps the objects for which idOf gives the id, which
// catches a cache or proxy that ignores the filter.
func (p stripe) readList(
	ctx context.Context, client provider.Doer, path string, filter url.Values,
	idOf func(gjson.Result) string, id string,
) ([]gjson.Result, error) {
	filter.Set("limit", "100")
	answer, err := p.Get(ctx, provider.Confirming(client), path+"?"+filter.Encode())
	if err != nil {
		return nil, err
	}
	if answer.Withheld() || lacksPermission(answer) {
		return nil, errForbidden
	}
	_, objects, err := answer.List("data")
	return slices.DeleteFunc(objects, func(object gjson.Result) bool { return idOf(object) != id }), err
}

// listBy is readList for a filter that has the name of the member which it compares.
func (p stripe) listBy(ctx context.Context, client provider.Doer, path, member, id string) ([]gjson.Result, error) {
	return p.readList(ctx, client, path, url.Values{member: {id}},
		func(object gjson.Result) string { return idAt(object, member) }, id)
}

func intentPaying(object gjson.Result) string { return intentOf([]byte(object.Raw), "") }

// invoiceOf returns the invoice that a PaymentIntent pays, which does not exist if there is none. The invoice's id may
// be known already.
func (p stripe) invoiceOf(ctx context.Context, client provider.Doer, intentID, id string) (invoice, error) {
	if id == "" {
		links, err := p.readList(ctx, client, "/v1/invoice_payments", url.Values{
			"payment[type]": {"payment_intent"}, "payment[payment_intent]": {intentID}, "expand[]": {"data.invoice"},
		}, intentPaying, intentID)
		if err != nil || len(links) == 0 {
			return invoice{}, err
		}
		named := links[0].Get("invoice")
		if named.IsObject() {
			return invoice{named}, nil
		}
		id = named.Str
	}
	object, err := p.readObject(ctx, client, invoiceRoute, id)
	return invoice{object}, err
}

// intentsOf returns the PaymentIntents of an invoice, beginning with those that have paid it.
func (p stripe) intentsOf(ctx context.Context, client provider.Doer, in invoice) (ids []string, err error) {
	if id := intentPaying(in.Result); id != "" {
		return []string{id}, nil
	}
	if in.isFree() || in.Get("payment_intent").Exists() {
		return nil, nil
	}
	links, err := p.listBy(ctx, client, "/v1/invoice_payments", "invoice", in.id())
	for _, link := range links {
		switch id := intentPaying(link); {
		case id == "":
		case link.Get("status").Str == "paid":
			ids = slices.Insert(ids, 0, id)
		default:
			ids = append(ids, id)
		}
	}
	return ids, err
}

// lookUpInvoice leads to an invoice's PaymentIntents, and waits for them while it is a draft.
func (p stripe) lookUpInvoice(ctx context.Context, client provider.Doer, id string) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, invoiceRoute, id)
	var finding payment.Finding
	switch in := (invoice{gjson.ParseBytes(answer.Body)}); {
	case err != nil:
	case in.Get("status").Str == "draft":
		finding = p.NewFinding(answer.Body)
	default:
		finding.Leads, err = p.intentsOf(ctx, client, in)
	}
	// Such a key still gets the events of invoices, and each would otherwise leave a lookup that fails for a month.
	if lacksPermission(answer) || errors.Is(err, errForbidden) {
		return payment.Finding{Status: "unread", Final: true, Warnings: []string{noInvoicePermission}}, nil
	}
	return finding, err
}

// referenceIn returns the first reference that one of the objects holds.
func (p stripe) referenceIn(objects ...gjson.Result) string {
	for _, object := range objects {
		reference := provider.Field([]byte(object.Raw), cmp.Or(p.ReferenceField, "metadata.order_id"))
		if reference != "" && webhook.CheckReference(reference) == nil {
			return reference
		}
	}
	return ""
}

// referenceOf returns the reference of an invoice, or else that of its subscription. An invoice's copy of the
// subscription's metadata is missing in old versions, and lacks what the shop has added since.
func (p stripe) referenceOf(ctx context.Context, client provider.Doer, in invoice) (string, error) {
	reference := p.referenceIn(in.Result, in.Get("parent.subscription_details"), in.Get("subscription_details"))
	if reference != "" || in.subscription() == "" {
		return reference, nil
	}
	subscription, err := p.readObject(ctx, client, subscriptionRoute, in.subscription())
	return p.referenceIn(subscription), err
}

// openingInvoice returns the invoice that begins a subscription, which is the first that can bring money: after a free
// trial, that is not the one which was made with it. It does not exist if there is none yet, or if the subscription is
// so old that the first page does not reach back to its start.
func (p stripe) openingInvoice(ctx context.Context, client provider.Doer, subscription string) (invoice, error) {
	invoices, err := p.readList(ctx, client, "/v1/invoices", url.Values{"subscription": {subscription}},
		func(object gjson.Result) string { return invoice{object}.subscription() }, subscription)
	started := false
	for _, object := range slices.Backward(invoices) {
		in := invoice{object}
		if started = started || in.isFirst(); started && in.canBringMoney() {
			return in, nil
		}
	}
	return invoice{}, err
}
