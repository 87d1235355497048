package mercadopago_test

import (
	"fmt"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/testkit/canned"
)

const tokenOf700 = "APP_USR-1234-010203-00aa-700"

func sourceWith(t *testing.T, token string) *catalog.Adapter {
	t.Helper()
	return canned.Source(t,
		`{"provider":"mercadopago","reconcile":{"base_url":"http://127.0.0.1","token":"`+token+`"}}`)
}

func approved(members string) string {
	return `{"id":11,"status":"approved","transaction_amount":50,"currency_id":"BRL",` + members + `}`
}

func TestOnlyWhatTheAccountCollectsIsAPayment(t *testing.T) {
	const sold, bought, user = "paid 5000 0 BRL - - final", "nothing final warned", `{"id":700}`
	for _, c := range []struct{ token, members, user, want string }{
		{tokenOf700, `"collector_id":700`, "500", sold},
		{tokenOf700, `"collector_id":800,"payer":{"id":"700"}`, user, bought},
		{tokenOf700, `"collector_id":800`, "403", bought},
		{tokenOf700, `"collector_id":800`, `{"id":800}`, sold},
		{"opaque", `"collector_id":700`, user, sold},
		{"opaque", `"collector":{"id":800},"payer_id":700`, user, bought},
		{"opaque", `"collector":null,"payer_id":700`, user, bought},
		{"opaque", `"collector":{"id":800},"payer_id":700`, "403", bought},
		{"opaque", `"collector_id":700`, "403", sold},
		{"opaque", `"collector_id":700`, "500", "error"},
		{"opaque", `"collector_id":700`, "{}", "error"},
	} {
		api := canned.API{Answers: map[string]string{"/v1/payments/11": approved(c.members), "/users/me": c.user}}
		canned.Want(t, fmt.Sprint(c), api.Lookup(t, sourceWith(t, c.token), payment.Query{PaymentID: "11"}), c.want)
	}
}

func TestAPaymentSettlesUnderItsOrderWhicheverIsSeenFirst(t *testing.T) {
	const alone = "paid 5000 0 BRL A-1 - final"
	order := func(id, status, amount string) string {
		return fmt.Sprintf(`{"id":%q,"status":%q,"total_amount":%q,"external_reference":"A-1"}`, id, status, amount)
	}
	failed, other := order("ORD1", "failed", "50.00"), order("ORD2", "processed", "60.00")
	paid, paidAgain := order("ORD3", "processed", "50.00"), order("ORD4", "processed", "50.00")
	for search, want := range map[string]string{
		`{"data":[` + failed + "," + other + "," + paid + `]}`: "same as ORD3 ORD1",
		`{"data":[` + paid + "," + paidAgain + `]}`:            "same as ORD3 ORD4",
		`{"data":[` + failed + "," + other + `]}`:              alone,
		`{"paging":{"total":"0"}}`:                             alone,
		"403":                                                  alone,
		"404":                                                  alone,
		"401":                                                  "error",
		"503":                                                  "error",
	} {
		api := canned.API{Answers: map[string]string{
			"/v1/payments/11": approved(`"external_reference":"A-1","date_created":"2026-10-01T10:00:00.000-04:00"`),
			"/v1/orders?end_date=2026-10-01T14%3A00%3A01Z&external_reference=A-1": search,
		}}
		canned.Want(t, search, api.Lookup(t, sourceWith(t, tokenOf700), payment.Query{PaymentID: "11"}), want)
	}
}

func TestAmountHasShippingAndNoInterest(t *testing.T) {
	const parts = `"shipping_amount":7.5,"transaction_details":{"total_paid_amount":63.2}`
	for members, want := range map[string]string{
		parts: "paid 5750 0 BRL - - final",
		parts + `,"transaction_amount_refunded":50`:   "paid 5750 5000 BRL - - final",
		parts + `,"transaction_amount_refunded":57.5`: "refunded 5750 5750 BRL - - final",
		`"shipping_amount":null`:                      "paid 5000 0 BRL - - final",
	} {
		api := canned.API{Answers: map[string]string{"/v1/payments/11": approved(members)}}
		canned.Want(t, members, api.Lookup(t, sourceWith(t, tokenOf700), payment.Query{PaymentID: "11"}), want)
	}
}
