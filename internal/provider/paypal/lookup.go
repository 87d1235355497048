package paypal

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	orderRoute = "/v2/checkout/orders/{id}"
	// orderMemo spares the next lookup of an order the request that asks for it as a capture.
	orderMemo = "order"
)

// Lookup takes the id of a capture or of an order, which look alike, or that of a subscription.
//
// Money settles under its capture's id, with the order as an alias. An order that is authorised
// first is the exception: it is announced before it has a capture, so its captures are the aliases.
func (p payPal) Lookup(ctx context.Context, client provider.Doer, query payment.Query) (payment.Finding, error) {
	if isSubscription(query.PaymentID) {
		return p.lookUpSubscription(ctx, client, query.PaymentID)
	}
	seen, wasUnpaid := readUnpaidMemo(query.Memo)
	orderClient := client
	if wasUnpaid {
		orderClient = provider.Confirming(client) // One stray 404 must not end the order.
	} else if query.Memo != orderMemo {
		answer, err := p.FetchPayment(ctx, client, p.LookupPath, query.PaymentID)
		if err == nil {
			return p.completeCapture(ctx, client, query, answer.Body)
		}
		if answer.Status != http.StatusNotFound || query.Known != nil {
			return payment.Finding{}, err
		}
	}
	answer, err := p.FetchPayment(ctx, orderClient, orderRoute, query.PaymentID)
	if wasUnpaid && p.isForgotten(seen, answer) {
		return seen.expired(query.Memo, answer), nil
	}
	if err != nil {
		return payment.Finding{}, err
	}
	return p.completeOrder(ctx, client, query, answer.Body)
}

// completeCapture adds what only a capture's order or subscription, and its disputes, can say.
func (p payPal) completeCapture(
	ctx context.Context, client provider.Doer, query payment.Query, body []byte,
) (payment.Finding, error) {
	finding, capture := p.NewFinding(body), gjson.ParseBytes(body)
	var parent order
	if id := orderOf(capture); id != "" {
		answer, err := p.FetchObject(ctx, provider.Confirming(client), orderRoute, id)
		if err == nil {
			parent = order{Result: gjson.ParseBytes(answer.Body)}
		} else if !answer.Withheld() {
			return payment.Finding{}, err
		}
		if parent.isAuthorized() && query.Known == nil {
			return payment.Finding{
				Status: finding.Status, Fingerprint: finding.Fingerprint, SameAs: payment.Alias{PaymentID: id},
			}, nil
		}
		if !parent.isAuthorized() {
			finding.Aliases = []payment.Alias{{PaymentID: id}}
		}
	}
	read := func(o order) provider.Fields { return captureFields(capture, o) }
	finding, err := p.withDisputes(ctx, client, query, finding, parent, []gjson.Result{capture}, read)
	if err == nil && !parent.Exists() {
		err = p.addSubscription(ctx, client, query, &finding)
	}
	return finding, err
}

func (p payPal) completeOrder(
	ctx context.Context, client provider.Doer, query payment.Query, body []byte,
) (payment.Finding, error) {
	finding, o := p.NewFinding(body), order{Result: gjson.ParseBytes(body)}
	captures := o.all("captures")
	switch {
	case o.isAuthorized(), finding.Status == "VOIDED" && len(captures) == 0:
		finding.Memo = orderMemo
		for _, capture := range captures {
			finding.Aliases = append(finding.Aliases, payment.Alias{PaymentID: capture.Get("id").Str})
		}
		// An order whose capture is pending stays open even if that is a hold, as the capture itself would.
		state := o.fields().State
		finding.Final = state != webhook.PaymentPending && state != webhook.PaymentAuthorized
		return p.withDisputes(ctx, client, query, finding, o, captures, order.fields)
	case len(captures) == 0: // Nothing is announced yet, or the money could not settle under its capture.
		finding.Final, finding.Memo = false, p.unpaidMemo(finding, o)
	default:
		// An order that was announced as expired cannot become an alias, so all of its captures are leads.
		if query.Known == nil {
			finding.SameAs.PaymentID = append(o.taken(), captures[len(captures)-1])[0].Get("id").Str
		}
		finding.Memo = orderMemo
		for _, capture := range captures {
			if id := capture.Get("id").Str; id != finding.SameAs.PaymentID {
				finding.Leads = append(finding.Leads, id)
			}
		}
	}
	return finding, nil
}

// withDisputes reads a capture or an order in the light of its captures' disputes.
func (p payPal) withDisputes(
	ctx context.Context, client provider.Doer, query payment.Query, finding payment.Finding,
	o order, captures []gjson.Result, read func(order) provider.Fields,
) (payment.Finding, error) {
	finding.Unlisted = true // The list may hold only the types of events that a webhook subscribes to.
	known := provider.Fields{State: webhook.ZeroIfNull(query.Known).State}
	o.hadRefund = query.Known != nil && (query.Known.Refunded == nil || *query.Known.Refunded > 0)
	var dispute webhook.Dispute
	for _, capture := range captures {
		if own := captureFields(capture, order{}); !own.CanBeDisputed() && !mayBeHeld(capture) {
			continue
		}
		found, warnings, err := p.disputeOf(ctx, provider.Confirming(client), capture)
		if err != nil {
			return payment.Finding{}, err
		}
		dispute, finding.Warnings = provider.Worse(dispute, found), append(finding.Warnings, warnings...)
		// The list can lag or be closed to the token, and money that has come does not become unpaid meanwhile.
		if found != "" || len(captures) == 1 && known.CanBeDisputed() {
			o.funded = append(o.funded, capture.Get("id").Str)
		}
	}
	slices.Sort(finding.Warnings)
	finding.Warnings = slices.Compact(finding.Warnings)
	fields := read(o)
	if fields.CanBeDisputed() {
		dispute = cmp.Or(dispute, fields.Dispute, provider.KnownDispute(query))
		o.contested = dispute == webhook.DisputeOpen || dispute == webhook.DisputeLost
		fields = read(o)
		fields.SetDispute(dispute)
	}
	p.Shape(&finding, fields)
	return finding, nil
}

func (p payPal) Read(body []byte) payment.Finding {
	finding, resource := p.NewFinding(body), gjson.ParseBytes(body)
	if resource.Get("purchase_units").Exists() {
		p.Shape(&finding, order{Result: resource}.fields())
	} else {
		p.Shape(&finding, captureFields(resource, order{}))
	}
	return finding
}
