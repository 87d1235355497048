package paypal

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A subscription's payment is a sale of PayPal's older API. It can be read as a capture, which has no order and does
// not name the subscription. Only the sale does.

const (
	subscriptionRoute = "/v1/billing/subscriptions/"
	// withoutSubscription is the memo of a capture whose sale has named none.
	withoutSubscription = "no subscription"
	// unplaced is the memo of a payment of which it is not known yet whether it begins its subscription.
	unplaced = "unplaced"
	// openingTime is how long after a subscription's first payment another still belongs to its start, since a set-up
	// fee and the first period are two payments.
	openingTime = time.Hour

	noSubscriptionPermission = provider.MayNotRead +
		"the payment's subscription, so a renewal is not told from a first payment: turn on subscriptions for the app"
)

func isSubscription(id string) bool { return strings.HasPrefix(id, "I-") }

// addSubscription gives the finding of a capture without an order its subscription, and that one's reference.
func (p payPal) addSubscription(
	ctx context.Context, client provider.Doer, query payment.Query, finding *payment.Finding,
) error {
	shape, known := finding.Payment, webhook.ZeroIfNull(query.Known)
	if known.Subscription != nil && query.Memo != unplaced || query.Memo == withoutSubscription {
		shape.Subscription, shape.Renewal, finding.Memo = known.Subscription, known.Renewal, query.Memo
		shape.Reference = cmp.Or(shape.Reference, known.Reference)
		return nil
	}
	sale, err := p.GetOptional(ctx, client, "/v1/payments/sale/"+url.PathEscape(query.PaymentID))
	id := sale.Get("billing_agreement_id").Str
	if !isSubscription(id) || webhook.CheckPaymentID("", id) != nil {
		if sale.Exists() {
			finding.Memo = withoutSubscription
		}
		return err
	}
	subscription, err := p.GetOptional(ctx, client, subscriptionRoute+url.PathEscape(id))
	if err != nil {
		return err
	}
	paidAt := sale.Get("create_time").Time()
	payments, isListed, err := p.paymentsOf(ctx, client, subscription, paidAt)
	if !isListed {
		finding.Memo, finding.Warnings = unplaced, append(finding.Warnings, noSubscriptionPermission)
	}
	shape.Subscription = &id
	shape.Renewal = len(payments) > 0 && paidAt.Sub(payments[0].Get("time").Time()) > openingTime
	reference := cmp.Or(sale.Get("custom").Str, subscription.Get("custom_id").Str)
	if shape.Reference == nil && p.ReferenceField == "" && webhook.CheckReference(reference) == nil {
		shape.Reference = webhook.NullIfZero(reference)
	}
	return err
}

// paymentsOf returns a subscription's payments up to a time, oldest first and without those that were declined.
func (p payPal) paymentsOf(
	ctx context.Context, client provider.Doer, subscription gjson.Result, until time.Time,
) (payments []gjson.Result, isListed bool, err error) {
	created := subscription.Get("create_time").Time()
	if created.IsZero() || until.IsZero() {
		return nil, false, nil
	}
	span := url.Values{
		"start_time": {created.Add(-openingTime).UTC().Format(time.RFC3339)},
		"end_time":   {until.Add(time.Minute).UTC().Format(time.RFC3339)},
	}
	list, err := p.GetOptional(ctx, client,
		subscriptionRoute+url.PathEscape(subscription.Get("id").Str)+"/transactions?"+span.Encode())
	payments = slices.DeleteFunc(list.Get("transactions").Array(), func(transaction gjson.Result) bool {
		mapping, _ := captureStates.Find(transaction.Get("status").Str)
		return mapping.State == webhook.PaymentFailed
	})
	slices.SortStableFunc(payments, func(a, b gjson.Result) int {
		return a.Get("time").Time().Compare(b.Get("time").Time())
	})
	return payments, list.Exists(), err
}

// lookUpSubscription leads to the payments that begin a subscription, and waits for them until it has ended.
func (p payPal) lookUpSubscription(ctx context.Context, client provider.Doer, id string) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, subscriptionRoute+provider.IDPlaceholder, id)
	if err != nil {
		return payment.Finding{}, err
	}
	finding, subscription := p.NewFinding(answer.Body), gjson.ParseBytes(answer.Body)
	lastPaidAt := subscription.Get("billing_info.last_payment.time").Time()
	payments, _, err := p.paymentsOf(ctx, client, subscription, lastPaidAt)
	for _, paid := range payments {
		if paid.Get("time").Time().Sub(payments[0].Get("time").Time()) <= openingTime {
			finding.Leads = append(finding.Leads, paid.Get("id").Str)
		}
	}
	finding.Final = len(payments) > 0 || finding.Status == "CANCELLED" || finding.Status == "EXPIRED"
	return finding, err
}
