package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestPaidPaymentWithoutItsAmountIsAProblemIfTheSourceNamesAField(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.settlePayment(f.addSource("plain", lookups()), "a", "paid", webhook.WatchRequest{})
		f.want(f.problems(), "[]")

		settings := lookups()
		settings.AmountField = "total"
		source := f.addSource("psp", settings)
		f.settlePayment(source, "b", "paid", webhook.WatchRequest{})
		f.want(f.problems(), "[amount_unread:psp]")
		f.advance(time.Second)
		f.must(f.acknowledge(false))
		f.want(f.problems(), "[]")
	})
}
