package mercadopago

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	paymentRoute = "/v1/payments/{id}"
	orderRoute   = "/v1/orders/{id}"
	// merchantOrderPrefix keeps a merchant order's number apart from a payment's.
	merchantOrderPrefix = "merchant_order:"
)

var (
	isNumber = regexp.MustCompile(`^\d{1,20}$`).MatchString
	isOrder  = regexp.MustCompile(`^(?i)ORD[0-9A-Z]+$`).MatchString
)

// states covers payments and orders, which never use one word for different things.
var states = webhook.StateMap{
	Pending:     []string{"pending", "in_process", "created", "processing", "action_required", "at_terminal"},
	Authorized:  []string{"authorized"},
	Paid:        []string{"approved", "processed"},
	Disputed:    []string{"in_mediation"},
	Refunded:    []string{"refunded"},
	ChargedBack: []string{"charged_back"},
	Failed:      []string{"rejected", "failed"},
	Cancelled:   []string{"cancelled", "canceled"},
	Expired:     []string{"expired"},
}

var finalForOrders = []string{"processed", "refunded", "charged_back", "failed", "canceled", "cancelled", "expired"}

func (p mercadoPago) Lookup(
	ctx context.Context, client provider.Doer, query payment.Query,
) (finding payment.Finding, err error) {
	route, id := paymentRoute, query.PaymentID
	switch number, isMerchantOrder := strings.CutPrefix(id, merchantOrderPrefix); {
	case p.LookupPath != paymentRoute:
		if finding, err = p.API.Lookup(ctx, client, query); err != nil {
			return finding, err
		}
		return p.readCollected(ctx, client, query, finding.Body)
	case isPreference(id):
		return p.lookUpPreference(ctx, client, id)
	case isPreapproval(id):
		return p.lookUpPreapproval(ctx, client, id)
	case isMerchantOrder:
		return p.lookUpMerchantOrder(ctx, client, number)
	case isOrder(id) && id != strings.ToUpper(id):
		return payment.Finding{SameAs: payment.Alias{PaymentID: strings.ToUpper(id)}}, nil
	case isOrder(id):
		route = orderRoute
	}
	answer, err := p.FetchPayment(ctx, client, route, id)
	if err != nil {
		return finding, err
	}
	if finding, err = p.readCollected(ctx, client, query, answer.Body); finding.Payment == nil {
		return finding, err
	}
	provider.InferOutcome(finding.Payment, query.Known)
	// What has been settled under one id stays there, even if the source has chosen the other kind since.
	if query.Known != nil {
		return finding, nil
	}
	if order, err := p.orderOf(ctx, client, answer.Body); order != "" || err != nil {
		return payment.Finding{
			Status: finding.Status, Fingerprint: finding.Fingerprint, SameAs: payment.Alias{PaymentID: order},
		}, err
	}
	if err := p.joinWithOrder(ctx, client, &finding); err != nil {
		return finding, err
	}
	p.leaveOutUnchosen(&finding, isOrder(id))
	finding.Checkout, err = p.preferenceOf(ctx, client, answer.Body)
	return finding, err
}

// readCollected is Read, except that it finds no payment in what the account has bought, which a shop would take for a
// sale. A payment that has been announced already is still followed, so that its shop hears of a refund.
func (p mercadoPago) readCollected(
	ctx context.Context, client provider.Doer, query payment.Query, body []byte,
) (payment.Finding, error) {
	finding := p.Read(body)
	if query.Known != nil {
		return finding, nil
	}
	if collects, err := p.collects(ctx, client, body); !collects {
		return payment.Finding{
			Status: finding.Status, Fingerprint: finding.Fingerprint, Final: true, Warnings: []string{notCollected},
		}, err
	}
	return finding, nil
}

// orderOf returns the order under which a payment settles, if the payment names one. No document
// promises that link, so it counts only if the token can read the order.
func (p mercadoPago) orderOf(ctx context.Context, client provider.Doer, payment []byte) (string, error) {
	id := provider.ValueAt(payment, "point_of_interaction.references").Get(`#(type=="ORDER_MP").id`).Str
	if p.Settle == webhook.SettlePayments || !isOrder(id) || isOrder(provider.Field(payment, "id")) {
		return "", nil
	}
	answer, err := p.FetchPayment(ctx, client, orderRoute, id)
	if isRefused(answer) {
		return "", nil
	}
	return id, err
}

// isRefused reports whether Mercado Pago refuses to show the order that a payment names. The token has just read the
// payment, so that says nothing against the token, and must not fail the lookup.
func isRefused(answer provider.Response) bool {
	status := answer.Status
	return status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
}

// leaveOutUnchosen takes the payment out of a finding of the kind that the source does not settle.
func (p mercadoPago) leaveOutUnchosen(finding *payment.Finding, order bool) {
	if p.Settle == "" {
		return
	}
	if order == (p.Settle == webhook.SettleOrders) {
		return
	}
	finding.Payment, finding.JoinKey, finding.Final, finding.Unlisted = nil, "", true, false
	finding.Warnings = []string{"the source settles only orders, by reconcile.settle"}
	if order {
		finding.Warnings = []string{"the source settles only payments, by reconcile.settle"}
	}
}

func (p mercadoPago) Read(body []byte) payment.Finding {
	finding := p.NewFinding(body)
	fields := provider.Fields{Units: webhook.MajorUnits, Reference: provider.Field(body, "external_reference")}
	fields.State, fields.Dispute = stateOf(finding.Status, provider.Field(body, "status_detail"))
	kind, otherKind := "payment", "order"
	if isOrder(provider.Field(body, "id")) {
		kind, otherKind = otherKind, kind
		fields.Amount, fields.Currency =
			provider.Field(body, "total_amount"), provider.FirstAt(body, "currency", "currency_id")
		fields.Refunded, fields.MoreRefunded = "0", refundsOf(body)
		// The search lists payments, and no list shows orders by their last change.
		finding.Final, finding.Unlisted = slices.Contains(finalForOrders, finding.Status), true
	} else {
		fields.Amount, fields.Currency = provider.Field(body, "transaction_amount"), provider.Field(body, "currency_id")
		fields.Refunded = provider.RefundAt(body, "transaction_amount_refunded")
		// Shipping is part of the shop's total. The payer's interest, which total_paid_amount has too, is not.
		if shipping := provider.Field(body, "shipping_amount"); shipping != "" {
			fields.MoreAmount = []string{shipping}
		}
	}
	fields.Subscription, fields.Renewal = subscriptionOf(body)
	p.Shape(&finding, fields)

	// A payment need not name its order, and an order never gives its payment's number. They do share a reference and
	// an amount. So does a renewal, which is other money and must not vanish as the alias of an order.
	if amount := plainAmount(fields.Amount); amount != "" && fields.Reference != "" && !fields.Renewal &&
		webhook.CheckReference(fields.Reference) == nil {
		shared := " " + amount + " " + fields.Reference
		finding.JoinKey, finding.JoinsWith = kind+shared, otherKind+shared
	}
	return finding
}

// plainAmount spells an order's "12.50" and a payment's 12.5 alike, whatever the currency.
func plainAmount(text string) string {
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return webhook.ValidText(text, webhook.MaxName)
}

func stateOf(status, detail string) (webhook.PaymentState, webhook.Dispute) {
	mapping, _ := states.Find(status)
	switch state := mapping.State; {
	case state == webhook.PaymentChargedBack && detail == "in_process":
		return webhook.PaymentPaid, webhook.DisputeOpen
	case state == webhook.PaymentChargedBack && detail == "reimbursed": // the money came back to the seller
		return webhook.PaymentPaid, webhook.DisputeWon
	case state == webhook.PaymentPaid && detail == "refunded":
		return webhook.PaymentRefunded, ""
	case state == webhook.PaymentCancelled && detail == "expired":
		return webhook.PaymentExpired, ""
	case status == "action_required" && detail == "waiting_capture":
		return webhook.PaymentAuthorized, ""
	}
	return mapping.State, mapping.Dispute
}

// refundsOf returns what has been given back of an order: by its payments if they say, or else by its refunds.
func refundsOf(order []byte) (amounts []string) {
	for _, payment := range provider.ValueAt(order, "transactions.payments").Array() {
		if amount := provider.Scalar(payment.Get("refunded_amount")); amount != "" {
			amounts = append(amounts, amount)
		}
	}
	if len(amounts) > 0 {
		return amounts
	}
	for _, refund := range provider.ValueAt(order, "transactions.refunds").Array() {
		if status := refund.Get("status").Str; status == "" || status == "processed" {
			amounts = append(amounts, provider.Scalar(refund.Get("amount")))
		}
	}
	return amounts
}
