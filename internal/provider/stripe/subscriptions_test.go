package stripe_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/testkit/canned"
)

const (
	settings = `{"provider":"stripe","reconcile":{"token":"t"}}`

	intentPath, invoicePath, invoicesPath = "/v1/payment_intents/pi_1", "/v1/invoices/in_1", "/v1/invoices"
	linksPath, subscriptionPath           = "/v1/invoice_payments", "/v1/subscriptions/sub_1"
	sessionsPath                          = "/v1/checkout/sessions"

	paid, declined = `"status":"succeeded"`, `"status":"requires_payment_method"`
	first, cycle   = `"billing_reason":"subscription_create"`, `"billing_reason":"subscription_cycle"`
	session        = `{"id":"cs_1","object":"checkout.session","mode":"subscription","status":"complete",
		"customer":"cus_1","subscription":"sub_1","invoice":"in_1","client_reference_id":"of-session"}`
)

type answers = map[string]string

func list(objects ...string) string { return `{"data":[` + strings.Join(objects, ",") + `]}` }

func intent(members string) string {
	return `{"id":"pi_1",` + members + `,"amount":900,"currency":"usd","customer":"cus_1"}`
}

// billed returns the answers about a subscription's payment, in the form of the versions before 2025-03-31 or after.
func billed(isOld bool, intentMembers, invoiceMembers string, changes answers) *canned.API {
	all := answers{sessionsPath: list(), invoicesPath: list(), subscriptionPath: `{"id":"sub_1","status":"active"}`}
	if isOld {
		all[intentPath] = intent(intentMembers + `,"invoice":"in_1"`)
		all[invoicePath] = `{"id":"in_1",` + invoiceMembers + `,"subscription":"sub_1","payment_intent":"pi_1",
			"status":"open"}`
	} else {
		all[intentPath] = intent(intentMembers + `,"payment_details":{"order_reference":"in_1"}`)
		all[invoicePath] = `{"id":"in_1",` + invoiceMembers + `,"status":"open",
			"parent":{"subscription_details":{"subscription":"sub_1"}}}`
		all[linksPath] = list(`{"invoice":"in_1","payment":{"payment_intent":"pi_1"}}`)
	}
	maps.Copy(all, changes)
	return &canned.API{Answers: all}
}

func history(members ...string) answers {
	invoices := []string{`{"id":"in_1","subscription":"sub_1","amount_due":900}`}
	for _, earlier := range members {
		invoices = append(invoices, `{"id":"in_0","subscription":"sub_1",`+earlier+`}`)
	}
	return answers{invoicesPath: list(invoices...)}
}

func TestPaymentsOfSubscriptions(t *testing.T) {
	const attempted, proration = `,"attempt_count":4`, `"billing_reason":"subscription_update"`
	withSession := answers{sessionsPath + "?subscription=sub_1": list(session)}
	for name, c := range map[string]struct {
		intent, invoice string
		changes         answers
		want            string
	}{
		"first month": {paid, first, withSession, "paid 900 0 USD of-session - begins sub_1 final"},
		"renewal":     {paid, cycle, withSession, "paid 900 0 USD of-session - renews sub_1 final"},
		"the invoice's reference": {
			paid, cycle + `,"metadata":{"order_id":"own"}`, withSession, "paid 900 0 USD own - renews sub_1 final",
		},
		"the subscription's reference": {
			paid, cycle, answers{subscriptionPath: `{"id":"sub_1","metadata":{"order_id":"plan"}}`},
			"paid 900 0 USD plan - renews sub_1 final",
		},
		"after a trial": {paid, cycle, history(first + `,"amount_due":0`), "paid 900 0 USD - - begins sub_1 final"},
		"the second after a trial": {
			paid, cycle, history(cycle, first+`,"amount_due":0`), "paid 900 0 USD - - renews sub_1 final",
		},
		"proration":              {paid, proration, history(first), "paid 900 0 USD - - renews sub_1 final"},
		"first attempt declined": {declined, first + attempted, nil, "pending 900 0 USD - - begins sub_1"},
		"not attempted":          {declined, cycle, nil, "pending 900 0 USD - - renews sub_1"},
		"will be retried": {
			declined, cycle + attempted + `,"next_payment_attempt":1800000000`, nil,
			"pending 900 0 USD - - renews sub_1",
		},
		"a retry is being planned": {
			declined, cycle + attempted + `,"auto_advance":true`, nil, "pending 900 0 USD - - renews sub_1",
		},
		"sent to the payer": {
			declined, cycle + attempted + `,"collection_method":"send_invoice"`, nil,
			"pending 900 0 USD - - renews sub_1",
		},
		"being confirmed": {
			`"status":"requires_action"`, proration + attempted, nil, "pending 900 0 USD - - renews sub_1",
		},
		"on its way": {`"status":"processing"`, cycle + attempted, nil, "pending 900 0 USD - - renews sub_1"},
		"given up":   {declined, cycle + attempted, nil, "failed 900 0 USD - - renews sub_1 final"},
		"written off": {
			declined, cycle + `,"status":"uncollectible"`, nil, "failed 900 0 USD - - renews sub_1 final",
		},
		"no right to invoices": {
			paid, cycle, answers{linksPath: "403", invoicePath: "403"}, "paid 900 0 USD - - final warned",
		},
		"no right to invoices, in the first month": {
			paid, first, answers{linksPath: "403", invoicePath: "403", sessionsPath + "?customer=cus_1": list(session)},
			"paid 900 0 USD of-session - begins sub_1 final warned",
		},
		"no right to subscriptions": {
			paid, cycle, answers{subscriptionPath: "403"}, "paid 900 0 USD - - renews sub_1 final warned",
		},
		"an outage": {paid, cycle, answers{invoicesPath: "500"}, "error"},
	} {
		for _, isOld := range []bool{false, true} {
			api := billed(isOld, c.intent, c.invoice, c.changes)
			got := api.Lookup(t, canned.Source(t, settings), payment.Query{PaymentID: "pi_1"})
			canned.Want(t, fmt.Sprint(name, ", old: ", isOld), got, c.want)
		}
	}
}

func TestOtherIDsLeadToTheFirstPayment(t *testing.T) {
	source := canned.Source(t, settings)
	for _, isOld := range []bool{false, true} {
		api := billed(isOld, paid, first, answers{sessionsPath + "/cs_1": session})
		api.Answers[invoicesPath] = list(api.Answers[invoicePath])
		for _, id := range []string{"cs_1", "sub_1"} {
			canned.Want(t, id, api.Lookup(t, source, payment.Query{PaymentID: id}), "same as pi_1")
		}
		found, err := source.Lookup(t.Context(), api, payment.Query{PaymentID: "in_1"})
		canned.Want(t, "the invoice", fmt.Sprint(found.Leads, err), "[pi_1] <nil>")

		api.Answers[invoicePath], api.Answers["/v1/payment_intents"] = "403", list(api.Answers[intentPath])
		canned.Want(t, "no right to invoices", api.Lookup(t, source, payment.Query{PaymentID: "cs_1"}), "same as pi_1")

		trial := billed(isOld, paid, first+`,"amount_due":0`, answers{sessionsPath + "/cs_1": session})
		canned.Want(t, "a trial", trial.Lookup(t, source, payment.Query{PaymentID: "cs_1"}), "nothing final")
	}
}

func TestRequestsOfThreeLookups(t *testing.T) {
	ordinary := func(body string) *canned.API {
		return &canned.API{Answers: answers{intentPath: body, sessionsPath: list(), linksPath: list()}}
	}
	bySession := ordinary(intent(paid))
	bySession.Answers[sessionsPath] = list(`{"id":"cs_1","payment_intent":"pi_1"}`)
	for name, c := range map[string]struct {
		api  *canned.API
		want string
	}{
		"without a customer":      {ordinary(`{"id":"pi_1",` + paid + `}`), "[2 2 1]"},
		"in an old version":       {ordinary(intent(paid + `,"invoice":null`)), "[2 2 1]"},
		"through Checkout":        {bySession, "[2 1 1]"},
		"with a customer":         {ordinary(intent(paid)), "[3 2 1]"},
		"an invoice may yet come": {ordinary(intent(paid + `,"setup_future_usage":"off_session"`)), "[3 3 2]"},
		"a renewal":               {billed(false, paid, cycle+`,"metadata":{"order_id":"o"}`, nil), "[6 1 1]"},
	} {
		query, counts := payment.Query{PaymentID: "pi_1"}, []int{}
		for range 3 {
			found, err := canned.Source(t, settings).Lookup(t.Context(), c.api, query)
			if err != nil || query.Known != nil && !found.Payment.Equal(*query.Known) {
				t.Fatalf("%s: got %+v, %v", name, found.Payment, err)
			}
			query.Known, query.Memo = found.Payment, found.Memo
			counts, c.api.Requests = append(counts, len(c.api.Requests)), nil
		}
		canned.Want(t, name, fmt.Sprint(counts), c.want)
	}
}

func TestEventsOfInvoicesAsHints(t *testing.T) {
	for event, want := range map[string]string{
		`"invoice.paid","data":{"object":{"id":"in_1","payment_intent":"pi_1"}}`:             "pi_1",
		`"invoice.paid","data":{"object":{"id":"in_1","amount_due":900}}`:                    "in_1",
		`"invoice.paid","data":{"object":{"id":"in_1","amount_due":0}}`:                      "",
		`"invoice.created","data":{"object":{"id":"in_1","status":"draft"}}`:                 "",
		`"invoice.updated","data":{"object":{"id":"in_1","status":"open","attempted":true}}`: "in_1",
	} {
		body := `{"id":"evt_1","type":` + event + `}`
		signature := fmt.Sprintf("t=%d,v1=%x", canned.Now.Unix(), canned.MAC(fmt.Sprint(canned.Now.Unix(), ".", body)))
		got := canned.Receive(t, canned.Source(t, settings), canned.Request(body, "Stripe-Signature", signature))
		canned.Want(t, event, got, "evt_1|"+provider.Field([]byte(body), "type")+"|"+want)
	}
}
