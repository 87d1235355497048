package payment_test

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func ofSubscription(checkout string) func(string) payment.Result {
	return func(id string) payment.Result {
		if id == "trial" {
			return payment.Result{Finding: payment.Finding{Status: "complete", Final: true}}
		}
		f := found(webhook.PaymentPaid)
		f.Checkout, f.Payment.Subscription, f.Payment.Renewal = checkout, new("sub"), id != "first"
		return payment.Result{Finding: f}
	}
}

func TestRenewalsInheritTheReferenceOfAWatch(t *testing.T) {
	for watched, checkout := range map[string]string{"first": "", "trial": "trial"} {
		d := newDesk(t)
		d.Records.Put(watched, webhook.WatchRequest{Reference: "plan"}, d.Now)
		d.run(time.Minute, ofSubscription(checkout))
		d.webhook("first")
		d.run(time.Minute, ofSubscription(checkout))
		d.webhook("second")
		d.run(time.Minute, ofSubscription(""))
		d.want(d.sent(), "[first 1 paid plan second 1 paid plan]")
	}
}

func TestLearningTheSubscriptionAnnouncesNothing(t *testing.T) {
	d := newDesk(t)
	for _, provider := range []func(string) payment.Result{
		says(webhook.PaymentPaid), ofSubscription(""), says(webhook.PaymentPaid),
	} {
		d.webhook("second")
		d.run(time.Minute, provider)
	}
	d.want(d.sent(), "[second 1 paid -]")
	stored := d.Records.Record("second").Payment.Normalized
	d.want([]any{webhook.ZeroIfNull(stored.Subscription), stored.Renewal}, "[sub true]")
}
