package stripe

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	intentRoute  = "/v1/payment_intents/{id}?expand[]=latest_charge"
	sessionRoute = "/v1/checkout/sessions/{id}"
)

// The memos that spare a PaymentIntent's next lookup the list of Sessions.
const (
	withoutSession = "no session"
	withSession    = "session"
)

const (
	noSessionPermission = provider.MayNotRead +
		"Checkout Sessions, which hold client_reference_id and the expiry: give it checkout_session_read"
	noDisputePermission = provider.MayNotRead + "disputes, so a dispute's outcome is not known: give it dispute_read"
)

func isSession(id string) bool { return strings.HasPrefix(id, "cs_") }

// pointerRoute returns the route of an object that is no payment but names one, or "" for any other id.
func pointerRoute(id string) string {
	switch prefix, _, _ := strings.Cut(id, "_"); prefix {
	case "ch", "py":
		return "/v1/charges/{id}"
	case "re", "pyr":
		return "/v1/refunds/{id}"
	case "dp", "du":
		return "/v1/disputes/{id}"
	case "inpay":
		return "/v1/invoice_payments/{id}"
	}
	return ""
}

func (p stripe) Lookup(
	ctx context.Context, client provider.Doer, query payment.Query,
) (finding payment.Finding, err error) {
	p.API = p.forAccount(query.Account)
	switch id := query.PaymentID; {
	case p.LookupPath != intentRoute:
		finding, err = p.lookUpAtOwnPath(ctx, client, query)
	case isSession(id):
		finding, err = p.lookUpSession(ctx, client, id)
	case isSubscription(id):
		finding, err = p.lookUpSubscription(ctx, client, id)
	case isInvoice(id):
		finding, err = p.lookUpInvoice(ctx, client, id)
	case pointerRoute(id) != "":
		var answer provider.Response
		answer, err = p.FetchObject(ctx, client, pointerRoute(id), id)
		finding = payment.Finding{Final: true, SameAs: payment.Alias{PaymentID: intentOf(answer.Body, "")}}
	default:
		finding, err = p.lookUpIntent(ctx, client, query)
	}
	// The list of events holds only those of the token's own account, so catch-up would miss a change to a connected
	// account's payment.
	finding.Unlisted = finding.Unlisted || query.Account != ""
	return finding, err
}

// lookUpAtOwnPath is for a source with a lookup_path of its own, such as that of charges.
func (p stripe) lookUpAtOwnPath(
	ctx context.Context, client provider.Doer, query payment.Query,
) (payment.Finding, error) {
	fetched, err := p.API.Lookup(ctx, client, query)
	if err != nil {
		return payment.Finding{}, err
	}
	finding, fields := p.NewFinding(fetched.Body), fieldsOf(fetched.Body)
	if err := p.addRefunds(ctx, client, &finding, &fields); err != nil {
		return payment.Finding{}, err
	}
	p.Shape(&finding, fields)
	return finding, nil
}

func (p stripe) lookUpSession(ctx context.Context, client provider.Doer, id string) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, sessionRoute, id)
	if lacksPermission(answer) {
		err = answer.Failure(noSessionPermission)
	}
	if err != nil {
		return payment.Finding{}, err
	}
	finding, session := p.readSession(answer.Body), gjson.ParseBytes(answer.Body)
	if idAt(session, "subscription") != "" && finding.Payment == nil && finding.SameAs.PaymentID == "" {
		err = p.followSubscription(ctx, client, session, &finding)
	}
	return finding, err
}

// lookUpIntent reads a PaymentIntent, and then what only its Session, invoice, refunds and disputes can say.
func (p stripe) lookUpIntent(ctx context.Context, client provider.Doer, query payment.Query) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, intentRoute, query.PaymentID)
	if err != nil {
		return payment.Finding{}, err
	}
	finding, fields := p.NewFinding(answer.Body), intentFields(answer.Body)
	billed, err := p.addOrigin(ctx, client, query, &finding, &fields)
	if err != nil {
		return payment.Finding{}, err
	}
	if err := p.addRefunds(ctx, client, &finding, &fields); err != nil {
		return payment.Finding{}, err
	}
	if fields.Dispute != "" {
		if err := p.addDisputes(ctx, client, query, &finding, &fields); err != nil {
			return payment.Finding{}, err
		}
	}
	p.shape(&finding, fields, billed)
	return finding, nil
}

// addOrigin reads the Session or the invoice that a PaymentIntent was made for. The memo has a part for each.
func (p stripe) addOrigin(
	ctx context.Context, client provider.Doer, query payment.Query, finding *payment.Finding, fields *provider.Fields,
) (billed billing, err error) {
	intent, known := gjson.ParseBytes(finding.Body), webhook.ZeroIfNull(query.Known)
	query.Memo, billed.memo, _ = strings.Cut(query.Memo, ";")
	finding.Memo = query.Memo
	// No Session names a subscription's PaymentIntent, and a paid intent's has nothing to add once it has been read.
	if known.Subscription == nil && (query.Memo == "" || query.Memo == withSession && finding.Status != "succeeded") {
		err = p.addSession(ctx, client, query, finding, fields)
	}
	if err != nil || finding.Memo == withSession {
		return billed, err
	}
	if billed, err = p.billingOf(ctx, client, intent, known, billed.memo); billed.memo != "" {
		finding.Memo += ";" + billed.memo
	}
	return billed, err
}

func (p stripe) addSession(
	ctx context.Context, client provider.Doer, query payment.Query, finding *payment.Finding, fields *provider.Fields,
) error {
	sessions, err := p.listOf(ctx, client, "/v1/checkout/sessions", query.PaymentID)
	switch known := webhook.ZeroIfNull(query.Known).State; {
	case errors.Is(err, errForbidden):
		finding.Warnings = append(finding.Warnings, noSessionPermission)
		if known == webhook.PaymentExpired && fields.State == webhook.PaymentCancelled {
			fields.State = known
		}
		return nil
	case err != nil:
		return err
	case len(sessions) == 0:
		// A list could be behind at the first lookup, so only a second empty one is believed.
		if query.Known != nil && query.Memo == "" {
			finding.Memo = withoutSession
		}
		return nil
	}

	session := []byte(sessions[0].Raw)
	finding.Memo, finding.Aliases = withSession, []payment.Alias{p.sessionAlias(provider.Field(session, "id"), session)}
	switch unpaid := finding.Status == "requires_payment_method"; provider.Field(session, "status") {
	case "expired":
		if unpaid || finding.Status == "canceled" {
			fields.State, finding.Final = webhook.PaymentExpired, true
		}
	case "complete":
		if !unpaid {
			return nil
		}
		// A delayed payment has failed for good, unless the payer paid between our two requests.
		again, err := p.FetchPayment(ctx, client, intentRoute, query.PaymentID)
		if err == nil && p.NewFinding(again.Body).Status == finding.Status {
			fields.State, finding.Final = webhook.PaymentFailed, true
		}
		return err
	}
	return nil
}

func (p stripe) addDisputes(
	ctx context.Context, client provider.Doer, query payment.Query, finding *payment.Finding, fields *provider.Fields,
) error {
	disputes, err := p.listOf(ctx, client, "/v1/disputes", query.PaymentID)
	if errors.Is(err, errForbidden) {
		finding.Warnings = append(finding.Warnings, noDisputePermission)
	} else if err != nil {
		return err
	}
	if len(disputes) > 0 {
		fields.Dispute = outcomeOf(disputes)
	} else {
		finding.Unlisted = true // no event will say that the outcome has become readable
		if query.Known != nil && query.Known.Dispute != nil {
			fields.Dispute = *query.Known.Dispute
		}
	}
	if fields.Dispute == webhook.DisputeLost {
		fields.State = webhook.PaymentChargedBack
	}
	return nil
}

var errForbidden = errors.New("the token lacks a permission")

// listOf returns the objects of a list that belong to a PaymentIntent.
func (p stripe) listOf(
	ctx context.Context, client provider.Doer, path, intentID string,
) (own []gjson.Result, err error) {
	answer, err := p.Get(ctx, client, path+"?"+url.Values{"payment_intent": {intentID}, "limit": {"100"}}.Encode())
	if err != nil {
		return nil, err
	}
	if lacksPermission(answer) {
		return nil, errForbidden
	}
	_, objects, err := answer.List("data")
	for _, object := range objects {
		if intentOf([]byte(object.Raw), "") == intentID {
			own = append(own, object)
		}
	}
	return own, err
}

// lacksPermission tells a restricted key from a wrong one, which gets a plain 401.
func lacksPermission(answer provider.Response) bool {
	return answer.Status == http.StatusForbidden || answer.Status == http.StatusUnauthorized &&
		bytes.Contains(answer.Body, []byte("required permissions"))
}
