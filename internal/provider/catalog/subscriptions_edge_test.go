package catalog_test

import (
	"fmt"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/testkit/canned"
)

func cannedSource(t *testing.T, name string) func(id string, answers map[string]string) string {
	source := canned.Source(t, `{"provider":"`+name+`","reconcile":{"token":"t"}}`)
	return func(id string, answers map[string]string) string {
		api := &canned.API{Answers: answers}
		if found, err := source.Lookup(t.Context(), api, payment.Query{PaymentID: id}); len(found.Leads) > 0 {
			return fmt.Sprint(found.Leads, found.Final, err)
		}
		return api.Lookup(t, source, payment.Query{PaymentID: id})
	}
}

func TestPaddleTrialsAndRetries(t *testing.T) {
	transaction := func(id, origin, status, total string) string {
		return fmt.Sprintf(`{"id":%q,"origin":%q,"status":%q,"subscription_id":"sub_1","currency_code":"USD",
			"adjustments":[],"details":{"totals":{"total":%q}}}`, id, origin, status, total)
	}
	for _, c := range []struct{ firstTotal, status, subscription, want string }{
		{"0", "completed", "", "paid 900 0 USD - - begins sub_1 final"},
		{"900", "completed", "", "paid 900 0 USD - - renews sub_1 final"},
		{"900", "past_due", `{"data":{"status":"past_due"}}`, "pending 900 0 USD - - renews sub_1"},
		{"900", "past_due", `{"data":{"status":"paused"}}`, "failed 900 0 USD - - renews sub_1 final"},
		{"900", "past_due", "403", "pending 900 0 USD - - renews sub_1 warned"},
		{"900", "canceled", "", "cancelled 900 0 USD - - renews sub_1 final"},
	} {
		own := transaction("txn_2", "subscription_recurring", c.status, "900")
		canned.Want(t, fmt.Sprint(c), cannedSource(t, "paddle")("txn_2", map[string]string{
			"/transactions/txn_2": `{"data":` + own + `}`, "/subscriptions/sub_1": c.subscription,
			"/transactions": listOf(transaction("txn_1", "web", "completed", c.firstTotal), own),
		}), c.want)
	}
}

func TestMollieSubscriptionBeginsWithItsFirstMoney(t *testing.T) {
	const own = `{"id":"tr_2","status":"paid","amount":{"value":"9.00","currency":"EUR"},"customerId":"cst_1",
		"subscriptionId":"sub_1","metadata":{"order_id":"plan"}}`
	const first, nine = `"sequenceType":"first",`, `"amount":{"value":"9.00"}`
	for earlier, want := range map[string]string{
		first + nine: "renews",
		first + nine + `,"metadata":{"order_id":"plan"}`:     "renews",
		first + nine + `,"metadata":{"order_id":"another"}`:  "begins",
		first + `"amount":{"value":"0.00"}`:                  "begins",
		nine + `,"subscriptionId":"sub_1"`:                   "renews",
		nine + `,"subscriptionId":"sub_1","status":"failed"`: "begins",
	} {
		canned.Want(t, earlier, cannedSource(t, "mollie")("tr_2", map[string]string{
			"/v2/payments/tr_2":            own,
			"/v2/customers/cst_1/payments": `{"_embedded":{"payments":[` + own + `,{` + earlier + `}]}}`,
		}), "paid 900 0 EUR plan - "+want+" sub_1 final")
	}
}

func TestPayPalSubscriptionLeadsToItsFeeAndFirstPeriod(t *testing.T) {
	canned.Want(t, "leads", cannedSource(t, "paypal")("I-1", map[string]string{
		"/v1/billing/subscriptions/I-1": `{"id":"I-1","status":"ACTIVE","create_time":"2026-01-01T00:00:00Z",
			"billing_info":{"last_payment":{"time":"2026-02-03T00:00:00Z"}}}`,
		"/v1/billing/subscriptions/I-1/transactions": `{"transactions":[
			{"id":"LATER","status":"COMPLETED","time":"2026-02-03T00:00:00Z"},
			{"id":"PERIOD","status":"COMPLETED","time":"2026-01-03T00:01:00Z"},
			{"id":"FEE","status":"COMPLETED","time":"2026-01-03T00:00:00Z"},
			{"id":"NO","status":"DECLINED","time":"2026-01-01T00:00:00Z"}]}`,
	}), "[FEE PERIOD] true <nil>")
}

func TestMercadoPagoPreapprovalWaitsForAnApprovedPayment(t *testing.T) {
	const id = "2c938084726fca480172750000000000"
	for status, want := range map[string]string{"rejected": "[7] false <nil>", "approved": "[7] true <nil>"} {
		canned.Want(t, status, cannedSource(t, "mercadopago")(id, map[string]string{
			"/preapproval/" + id: `{"id":"` + id + `","status":"authorized"}`,
			"/authorized_payments/search": fmt.Sprintf(
				`{"results":[{"preapproval_id":%q,"payment":{"id":7,"status":%q}}]}`, id, status),
		}), want)
	}
}
