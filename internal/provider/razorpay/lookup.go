package razorpay

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var states = webhook.StateMap{
	Pending:    []string{"created", "pending"},
	Authorized: []string{"authorized"},
	Paid:       []string{"captured"},
	Refunded:   []string{"refunded"},
	Failed:     []string{"failed"},
}

const (
	// lateAuthorization is how long a failed payment stays open, since a late answer of the bank can still bring the money.
	lateAuthorization = 5 * webhook.Day
	// referenceMemo begins the memo that spares later lookups the order. The reference follows it.
	referenceMemo = "reference:"
)

func (p razorpay) Lookup(ctx context.Context, client provider.Doer, query webhook.PaymentQuery) (webhook.Finding, error) {
	if strings.HasPrefix(query.PaymentID, "order_") {
		return p.lookUpOrder(ctx, client, query.PaymentID)
	}
	answer, err := p.FetchPayment(ctx, client, p.LookupPath, query.PaymentID)
	if err != nil {
		return webhook.Finding{}, asNotFound(answer, err)
	}
	finding, fields := p.NewFinding(answer.Body), fieldsOf(answer.Body)
	finding.Unlisted = true // The lists go by creation, so a late capture or a refund that fails does not show.
	created := time.Unix(provider.ValueAt(answer.Body, "created_at").Int(), 0)
	if fields.State == webhook.PaymentFailed && created.Unix() > 0 && answer.Date().After(created.Add(lateAuthorization)) {
		finding.Final = true
	}
	if order := provider.Field(answer.Body, "order_id"); order != "" && fields.Reference == "" && p.ReferenceField == "" {
		if finding.Memo = query.Memo; finding.Memo == "" {
			if finding.Memo, err = p.memoOfOrder(ctx, provider.Confirming(client), order); err != nil {
				return webhook.Finding{}, err
			}
		}
		fields.Reference = strings.TrimPrefix(finding.Memo, referenceMemo)
	}
	if fields.CanBeDisputed() {
		dispute, warning, err := p.disputeOf(ctx, provider.Confirming(client), query.PaymentID, created)
		if err != nil {
			return webhook.Finding{}, err
		}
		if warning != "" {
			finding.Warnings = append(finding.Warnings, warning)
		}
		fields.SetDispute(cmp.Or(dispute, provider.KnownDispute(query)))
	}
	p.Shape(&finding, fields)
	return finding, nil
}

func (p razorpay) Read(body []byte) webhook.Finding {
	finding := p.NewFinding(body)
	p.Shape(&finding, fieldsOf(body))
	return finding
}

func fieldsOf(payment []byte) provider.Fields {
	mapping, _ := states.Find(provider.Field(payment, "status"))
	return provider.Fields{
		State: mapping.State, Units: webhook.MinorUnits, Amount: provider.Field(payment, "amount"), Currency: provider.Field(payment, "currency"),
		Refunded: provider.RefundAt(payment, "amount_refunded"), Reference: provider.Field(payment, "notes.order_id"),
	}
}

// memoOfOrder finds the reference of a payment whose notes have none: its order's receipt or notes.
func (p razorpay) memoOfOrder(ctx context.Context, client provider.Doer, id string) (string, error) {
	answer, err := p.FetchObject(ctx, client, "/v1/orders/{id}", id)
	if withheld(answer) {
		return referenceMemo, nil
	}
	reference := provider.FirstAt(answer.Body, "receipt", "notes.order_id")
	if webhook.CheckReference(reference) != nil {
		reference = ""
	}
	return referenceMemo + reference, err
}

// lookUpOrder lets a shop watch an order, which is all that it has before the payer pays. The order is
// never a payment itself: it becomes another id of the attempt that brings the money.
func (p razorpay) lookUpOrder(ctx context.Context, client provider.Doer, id string) (webhook.Finding, error) {
	answer, err := p.Fetch(ctx, client, "/v1/orders/{id}/payments", id)
	if err != nil {
		return webhook.Finding{}, asNotFound(answer, err)
	}
	_, attempts, err := answer.List("items")
	finding := webhook.Finding{Status: "created"}
	if len(attempts) > 0 {
		finding.Status = "attempted"
	}
	for _, status := range []string{"refunded", "authorized", "captured"} { // the last that is found counts
		for _, attempt := range attempts {
			if attempt.Get("status").Str == status {
				finding.SameAs.PaymentID = attempt.Get("id").Str
			}
		}
	}
	return finding, err
}

// asNotFound gives the failure of a 404 for an id that Razorpay does not have, which it answers with 400.
// Otherwise a watch of an invented id would count against the source's health.
func asNotFound(answer provider.Answer, err error) error {
	if answer.Status != http.StatusBadRequest || !isAboutID(provider.Field(answer.Body, "error.description")) {
		return err
	}
	return &provider.Failure{StatusCode: http.StatusNotFound, Message: "the provider answered 400: it does not know this payment"}
}

var isAboutID = regexp.MustCompile(`does not exist|is not a valid id`).MatchString

// withheld includes 400, which Razorpay also answers for an id or a route that the account does not have.
func withheld(answer provider.Answer) bool {
	return answer.Withheld() || answer.Status == http.StatusBadRequest
}
