package providertest

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Each payment of a subscription pays an invoice of its own. Its PaymentIntent names neither that nor the order, which
// is on the Session if one began the subscription, and otherwise on the subscription.

func hasInvoice(p payment) bool { return p.ofSubscription() && hasIntent(p) }

func subscriptionMetadata(p payment) []byte {
	if p.first().Flow == Checkout {
		return encode(stripeMetadata{})
	}
	return encode(stripeMetadata{OrderID: p.Reference})
}

// invoiceOf leaves the invoice of a renewal that has Failed open, with no further attempt planned.
func invoiceOf(p payment) []byte {
	reason, status, next := "subscription_create", "open", "null"
	if p.isRenewal() {
		reason = "subscription_cycle"
	}
	switch {
	case p.wasPaid():
		status = "paid"
	case intentStatus(p) == "canceled":
		status = "void"
	case p.isRenewal() && p.stage != Failed:
		next = fmt.Sprint(p.updated.Add(72 * time.Hour).Unix())
	}
	return fmt.Appendf(nil,
		`{"id":%q,"object":"invoice","status":%q,"billing_reason":%q,"collection_method":"charge_automatically",`+
			`"amount_due":%d,"created":%d,"attempted":%t,"auto_advance":%t,"next_payment_attempt":%s,"metadata":{},`+
			`"parent":{"type":"subscription_details","subscription_details":{"subscription":%q,"metadata":%s}}}`,
		stripeID("in", p.number), status, reason, p.Amount*stripeUnits(p.Currency), p.created.Unix(), p.attempted,
		next != "null", next, stripeID("sub", p.first().number), subscriptionMetadata(p))
}

func invoicePaymentOf(p payment, expandInvoice bool) []byte {
	invoice, status := encode(stripeID("in", p.number)), "open"
	if expandInvoice {
		invoice = invoiceOf(p)
	}
	if p.wasPaid() {
		status = "paid"
	}
	return fmt.Appendf(nil, `{"id":%q,"object":"invoice_payment","invoice":%s,"status":%q,`+
		`"payment":{"type":"payment_intent","payment_intent":%q}}`,
		stripeID("inpay", p.number), invoice, status, stripeID("pi", p.number))
}

// invoiceEventType returns the type of the event about a payment's invoice, or "" if there is none.
func invoiceEventType(c change) string {
	switch {
	case !hasInvoice(c.payment) || c.isRefund:
		return ""
	case c.stage == Paid:
		return "invoice.paid"
	case c.stage == Declined, c.stage == Failed && c.isRenewal():
		return "invoice.payment_failed"
	}
	return ""
}

func replyWithList(w http.ResponseWriter, r *http.Request, objects []byte) {
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"object":"list","data":%s,"has_more":false,"url":%q}`, objects, r.URL.Path))
}

func (*stripe) routeSubscriptions(routes *http.ServeMux, m *Mock) {
	m.serveObject(routes, "/v1/invoices/{id}", func(r *http.Request, id string, p payment) []byte {
		if !visible(r, p) || !hasInvoice(p) || id != stripeID("in", p.number) {
			return nil
		}
		return invoiceOf(p)
	})
	m.serveObject(routes, "/v1/subscriptions/{id}", func(r *http.Request, id string, p payment) []byte {
		if !visible(r, p) || !hasInvoice(p) || id != stripeID("sub", p.number) {
			return nil
		}
		return fmt.Appendf(nil, `{"id":%q,"object":"subscription","status":"active","metadata":%s}`,
			id, subscriptionMetadata(p))
	})
	routes.HandleFunc("GET /v1/invoice_payments", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		var found []payment
		if p, ok := m.find(query.Get("invoice") + query.Get("payment[payment_intent]")); ok && visible(r, p) &&
			hasInvoice(p) {
			found = append(found, p)
		}
		replyWithList(w, r, array(found, func(p payment) []byte {
			return invoicePaymentOf(p, query.Get("expand[]") == "data.invoice")
		}))
	})
	routes.HandleFunc("GET /v1/invoices", func(w http.ResponseWriter, r *http.Request) {
		found := slices.DeleteFunc(m.paymentsOf(r.URL.Query().Get("subscription")), func(p payment) bool {
			return !visible(r, p) || !hasInvoice(p)
		})
		slices.Reverse(found)
		replyWithList(w, r, array(found, invoiceOf))
	})
}
