package paypal

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	orderRoute = "/v2/checkout/orders/{id}"
	// orderMemo spares the next lookup of an order the request that asks for it as a capture.
	orderMemo = "order"
)

// Lookup takes the id of a capture or of an order, which look alike.
//
// Money settles under its capture's id, with the order as an alias. An order that is authorised
// first is the exception: it is announced before it has a capture, so its captures are the aliases.
func (p payPal) Lookup(ctx context.Context, client provider.Doer, query webhook.PaymentQuery) (webhook.Finding, error) {
	if query.Memo != orderMemo {
		answer, err := p.FetchPayment(ctx, client, p.LookupPath, query.PaymentID)
		if err == nil {
			return p.completeCapture(ctx, client, query, answer.Body)
		}
		if answer.Status != http.StatusNotFound || query.Known != nil {
			return webhook.Finding{}, err
		}
	}
	answer, err := p.FetchPayment(ctx, client, orderRoute, query.PaymentID)
	if err != nil {
		return webhook.Finding{}, err
	}
	return p.completeOrder(ctx, client, query, answer.Body)
}

// completeCapture adds what only a capture's order and its disputes can say.
func (p payPal) completeCapture(ctx context.Context, client provider.Doer, query webhook.PaymentQuery, body []byte) (webhook.Finding, error) {
	finding, capture := p.NewFinding(body), gjson.ParseBytes(body)
	var parent order
	if id := orderOf(capture); id != "" {
		answer, err := p.FetchObject(ctx, provider.Confirming(client), orderRoute, id)
		if err == nil {
			parent = order{Result: gjson.ParseBytes(answer.Body)}
		} else if !answer.Withheld() {
			return webhook.Finding{}, err
		}
		if parent.isAuthorized() && query.Known == nil {
			return webhook.Finding{Status: finding.Status, Fingerprint: finding.Fingerprint, SameAs: webhook.Alias{PaymentID: id}}, nil
		}
		if !parent.isAuthorized() {
			finding.Aliases = []webhook.Alias{{PaymentID: id}}
		}
	}
	return p.withDisputes(ctx, client, query, finding, parent, []gjson.Result{capture}, func(o order) provider.Fields { return captureFields(capture, o) })
}

func (p payPal) completeOrder(ctx context.Context, client provider.Doer, query webhook.PaymentQuery, body []byte) (webhook.Finding, error) {
	finding, o := p.NewFinding(body), order{Result: gjson.ParseBytes(body)}
	captures := o.all("captures")
	switch {
	case o.isAuthorized(), finding.Status == "VOIDED" && len(captures) == 0:
		fields := o.fields()
		finding.Memo, finding.Final = orderMemo, fields.State != webhook.PaymentPending && fields.State != webhook.PaymentAuthorized
		for _, capture := range captures {
			finding.Aliases = append(finding.Aliases, webhook.Alias{PaymentID: capture.Get("id").Str})
		}
		return p.withDisputes(ctx, client, query, finding, o, o.taken(), order.fields)
	case len(captures) == 0: // Nothing is announced yet, or the money could not settle under its capture.
		finding.Final = false
	default:
		finding.SameAs.PaymentID = append(o.taken(), captures[len(captures)-1])[0].Get("id").Str
		for _, capture := range captures {
			if id := capture.Get("id").Str; id != finding.SameAs.PaymentID {
				finding.Leads = append(finding.Leads, id)
			}
		}
	}
	return finding, nil
}

func (p payPal) withDisputes(
	ctx context.Context, client provider.Doer, query webhook.PaymentQuery, finding webhook.Finding,
	o order, captures []gjson.Result, read func(order) provider.Fields,
) (webhook.Finding, error) {
	fields := read(o)
	finding.Unlisted = true // The list may hold only the types of events that a webhook subscribes to.
	if fields.CanBeDisputed() {
		var dispute webhook.Dispute
		for _, capture := range captures {
			found, warning, err := p.disputeOf(ctx, provider.Confirming(client), capture.Get("id").Str)
			if err != nil {
				return webhook.Finding{}, err
			}
			if dispute = provider.Worse(dispute, found); warning != "" && !slices.Contains(finding.Warnings, warning) {
				finding.Warnings = append(finding.Warnings, warning)
			}
		}
		dispute = cmp.Or(dispute, fields.Dispute, provider.KnownDispute(query))
		o.contested = dispute == webhook.DisputeOpen || dispute == webhook.DisputeLost
		fields = read(o)
		fields.SetDispute(dispute)
	}
	p.Shape(&finding, fields)
	return finding, nil
}

func (p payPal) Read(body []byte) webhook.Finding {
	finding, resource := p.NewFinding(body), gjson.ParseBytes(body)
	if resource.Get("purchase_units").Exists() {
		p.Shape(&finding, order{Result: resource}.fields())
	} else {
		p.Shape(&finding, captureFields(resource, order{}))
	}
	return finding
}
