package stripe

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file leads from a PaymentIntent to its subscription and its order, and from a subscription or its Checkout
// Session to the PaymentIntent that begins it.

const noSubscriptionPermission = provider.MayNotRead +
	"subscriptions or Checkout Sessions, which may hold the reference: let it read both"

func isSubscription(id string) bool { return strings.HasPrefix(id, "sub_") }

// billing is what an invoice and its subscription add to a PaymentIntent.
type billing struct {
	subscription, session, reference string
	renewal, failed                  bool
	// memo is the part of the next lookup's memo that concerns the invoice.
	memo     string
	warnings []string
}

// withoutInvoice is the memo of a PaymentIntent that pays none. That of one which does is the invoice's id, once there
// is no more to learn of its subscription.
const withoutInvoice = "no invoice"

// invoiceNamedBy returns what a PaymentIntent shows of its invoice's id, or "". Newer versions may cut the id short.
func invoiceNamedBy(intent gjson.Result) string {
	if id := cmp.Or(idAt(intent, "invoice"), intent.Get("payment_details.order_reference").Str); isInvoice(id) {
		return id
	}
	return ""
}

func paysInvoice(intent gjson.Result, invoiceID string) bool {
	named := invoiceNamedBy(intent)
	return named != "" && strings.HasPrefix(invoiceID, named)
}

// mayPayInvoice spares most ordinary payments a request: an invoice needs a customer, and older versions say outright
// that there is none.
func mayPayInvoice(intent gjson.Result) bool {
	if intent.Get("invoice").Exists() {
		return idAt(intent, "invoice") != ""
	}
	return cmp.Or(idAt(intent, "customer"), intent.Get("customer_account").Str, invoiceNamedBy(intent)) != ""
}

// billingOf reads what a PaymentIntent's invoice adds to it, given the memo of the last lookup.
func (p stripe) billingOf(
	ctx context.Context, client provider.Doer, intent gjson.Result, known webhook.Payment, memo string,
) (billing, error) {
	status := intent.Get("status").Str
	b := billing{
		subscription: webhook.ZeroIfNull(known.Subscription), renewal: known.Renewal, memo: memo,
		failed: known.Subscription != nil && known.State == webhook.PaymentFailed && status != "processing",
	}
	id, isRead := idAt(intent, "invoice"), isInvoice(memo)
	if isRead {
		id, b.reference = memo, webhook.ZeroIfNull(known.Reference)
	}
	if memo == withoutInvoice && invoiceNamedBy(intent) == "" || isRead && status == "succeeded" ||
		!isRead && !mayPayInvoice(intent) {
		return b, nil
	}
	in, err := p.invoiceOf(ctx, client, intent.Get("id").Str, id)
	isShopsOwn := p.referenceIn(intent) != "" && invoiceNamedBy(intent) == ""
	switch forbidden := errors.Is(err, errForbidden); {
	case forbidden && !isShopsOwn:
		return b, p.addWithoutInvoices(ctx, client, intent, &b)
	case err != nil && !forbidden:
		return b, err
	case !in.Exists():
		// Checkout can make a subscription and its invoice after the first payment, which saves the card for it.
		if isShopsOwn || invoiceNamedBy(intent) == "" && intent.Get("setup_future_usage").Str == "" {
			b.memo = withoutInvoice
		}
		return b, nil
	}
	if b.failed = in.hasFailed(status); isRead {
		return b, nil
	}
	err = p.addSubscription(ctx, client, in, &b)
	// A first payment can be seen before its Session names the subscription, so its reference is looked for again.
	if len(b.warnings) == 0 && (b.reference != "" || b.renewal || b.subscription == "") {
		b.memo = in.id()
	}
	return b, err
}

func (p stripe) addSubscription(ctx context.Context, client provider.Doer, in invoice, b *billing) error {
	var referenceErr error
	if b.reference, referenceErr = p.referenceOf(ctx, client, in); in.subscription() == "" {
		return referenceErr
	}
	if referenceErr != nil && !errors.Is(referenceErr, errForbidden) {
		return referenceErr
	}
	if b.subscription, b.renewal = in.subscription(), false; !in.isFirst() {
		opening, err := p.openingInvoice(ctx, client, b.subscription)
		if err != nil && !errors.Is(err, errForbidden) {
			return err
		}
		b.renewal = opening.id() != in.id()
	}
	// The Session is needed even with a reference in hand, since the shop's watch on it may have given another.
	sessions, err := p.listBy(ctx, client, "/v1/checkout/sessions", "subscription", b.subscription)
	if err != nil && !errors.Is(err, errForbidden) {
		return err
	}
	if len(sessions) > 0 {
		p.addOpeningSession(sessions[len(sessions)-1], b)
	}
	if b.reference == "" && cmp.Or(referenceErr, err) != nil {
		b.warnings = append(b.warnings, noSubscriptionPermission)
	}
	return nil
}

func (p stripe) addOpeningSession(session gjson.Result, b *billing) {
	alias := p.sessionAlias(session.Get("id").Str, []byte(session.Raw))
	b.session, b.reference = alias.PaymentID, cmp.Or(b.reference, alias.Reference)
}

// addWithoutInvoices is for a key that may not read invoices. A first payment is still found among its customer's
// Sessions, which name their invoices. A renewal is not guessed at, since a customer can have several subscriptions.
func (p stripe) addWithoutInvoices(ctx context.Context, client provider.Doer, intent gjson.Result, b *billing) error {
	b.warnings = append(b.warnings, noInvoicePermission)
	customer := idAt(intent, "customer")
	if customer == "" || invoiceNamedBy(intent) == "" || b.subscription != "" {
		return nil
	}
	sessions, err := p.listBy(ctx, client, "/v1/checkout/sessions", "customer", customer)
	for _, session := range sessions {
		if paysInvoice(intent, idAt(session, "invoice")) {
			b.subscription = idAt(session, "subscription")
			p.addOpeningSession(session, b)
		}
	}
	if errors.Is(err, errForbidden) {
		return nil
	}
	return err
}

// shape gives a finding its payment, with what the invoice adds.
func (p stripe) shape(finding *payment.Finding, fields provider.Fields, b billing) {
	fields.Subscription, fields.Renewal = b.subscription, b.renewal
	if b.failed && fields.State == webhook.PaymentPending {
		fields.State, finding.Final = webhook.PaymentFailed, true
	}
	finding.Checkout, finding.Warnings = b.session, append(finding.Warnings, b.warnings...)
	p.Shape(finding, fields)
	finding.Payment.Reference = cmp.Or(finding.Payment.Reference, webhook.NullIfZero(b.reference))
}

// lookUpSubscription makes a subscription another id of the payment that begins it. Until there is one the watch has
// nothing to wait for, since that payment will find the subscription's reference by itself.
func (p stripe) lookUpSubscription(ctx context.Context, client provider.Doer, id string) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, subscriptionRoute, id)
	if err != nil {
		return payment.Finding{}, err
	}
	finding := p.NewFinding(answer.Body)
	finding.Final = true
	_, finding.SameAs.PaymentID, err = p.openingIntent(ctx, client, id, "")
	if errors.Is(err, errForbidden) {
		finding.Warnings, err = []string{noInvoicePermission}, nil
	}
	return finding, err
}

// openingIntent returns the invoice that begins a subscription and its PaymentIntent, if they exist yet. The id of the
// invoice that was made with the subscription may be known.
func (p stripe) openingIntent(
	ctx context.Context, client provider.Doer, subscription, firstID string,
) (in invoice, intentID string, err error) {
	if firstID != "" {
		if in.Result, err = p.readObject(ctx, client, invoiceRoute, firstID); err != nil {
			return in, "", err
		}
	}
	if !in.Exists() || in.isFree() {
		if in, err = p.openingInvoice(ctx, client, subscription); !in.Exists() {
			return in, "", err
		}
	}
	intents, err := p.intentsOf(ctx, client, in)
	return in, cmp.Or(intents...), err
}

// followSubscription makes the Session that began a subscription another id of its first payment.
func (p stripe) followSubscription(
	ctx context.Context, client provider.Doer, session gjson.Result, finding *payment.Finding,
) error {
	in, intentID, err := p.openingIntent(ctx, client, idAt(session, "subscription"), idAt(session, "invoice"))
	if errors.Is(err, errForbidden) {
		finding.Warnings = []string{noInvoicePermission}
		intentID, err = p.intentAmongCustomers(ctx, client, session)
	}
	if err != nil || intentID == "" {
		// An invoice that is waiting for its PaymentIntent keeps the watch open.
		finding.Final = finding.Final && (in.Get("status").Str != "open" || len(finding.Warnings) > 0)
		return err
	}
	finding.SameAs = p.sessionAlias(intentID, []byte(session.Raw))
	// An alias's reference would win over that of the invoice or the subscription, which come first.
	reference, err := p.referenceOf(ctx, client, in)
	if reference != "" {
		finding.SameAs.Reference = ""
	}
	if errors.Is(err, errForbidden) {
		return nil
	}
	return err
}

// intentAmongCustomers finds the PaymentIntent of a Session's invoice without reading that invoice.
func (p stripe) intentAmongCustomers(ctx context.Context, client provider.Doer, session gjson.Result) (string, error) {
	customer := idAt(session, "customer")
	if customer == "" {
		return "", nil
	}
	intents, err := p.listBy(ctx, client, "/v1/payment_intents", "customer", customer)
	for _, intent := range intents {
		if paysInvoice(intent, idAt(session, "invoice")) {
			return intent.Get("id").Str, nil
		}
	}
	if errors.Is(err, errForbidden) {
		return "", nil
	}
	return "", err
}
