package provider

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	idPlaceholder = "{id}"
	maxAnswer     = 4 << 20
	maxMark       = 128
)

// Lookup asks the provider for one payment, with one request. An error is the client's own or a *Failure.
func (p *Provider) Lookup(ctx context.Context, client Doer, paymentID string) (webhook.Finding, error) {
	if p.api == nil {
		return webhook.Finding{}, &Failure{Message: "the source has no reconcile settings"}
	}
	if paymentID == "" || paymentID == "." || paymentID == ".." {
		return webhook.Finding{}, &Failure{Message: "the payment's id cannot be a segment of a path"}
	}
	route := strings.Replace(p.api.LookupPath, idPlaceholder, url.PathEscape(paymentID), 1)
	answer, err := p.api.get(ctx, client, route, maxAnswer)
	if err != nil {
		return webhook.Finding{}, err
	}
	payment, err := answer.json()
	if err != nil {
		return webhook.Finding{}, err
	}
	finding := webhook.Finding{Status: p.api.status(payment), Body: answer.body}
	switch {
	case !utf8.Valid(answer.body):
		return webhook.Finding{}, answer.failure("the provider's answer is not UTF-8")
	case !isStatus(finding.Status):
		return webhook.Finding{}, answer.failure("the provider's answer has no status at %s: check reconcile.status_field", p.api.StatusField)
	case !p.isAbout(payment, paymentID):
		return webhook.Finding{}, answer.failure("the provider's answer is not about this payment")
	}
	if path := p.kind.versionField; path != "" {
		finding.Version = max(payment.Get(path).Int(), 0)
	}
	finding.Final = slices.Contains(p.api.FinalStatuses, finding.Status)
	finding.Mark = p.api.mark(payment)
	return finding, nil
}

func (a *api) status(payment gjson.Result) string {
	status := payment.Get(a.StatusField)
	if status.IsBool() {
		return status.Raw
	}
	return scalar(status)
}

// isAbout catches a cache or proxy that answers with another payment. A route from settings may
// find a payment by a reference other than its id, so there the reference may stand anywhere.
func (p *Provider) isAbout(payment gjson.Result, paymentID string) bool {
	if p.api.LookupPath == p.kind.reconcile.LookupPath {
		return scalar(payment.Get("id")) == paymentID
	}
	besideStatus := p.api.StatusField[:strings.LastIndexByte(p.api.StatusField, '.')+1] + "id"
	hasID := scalar(payment.Get(besideStatus)) != "" || scalar(payment.Get("id")) != ""
	return !hasID || holdsValue(payment, paymentID)
}

func holdsValue(document gjson.Result, want string) bool {
	tokens := jsontext.NewDecoder(strings.NewReader(document.Raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return false
		}
		if token.String() == want {
			return true
		}
	}
}

// mark is the status and the change fields as short text, whatever their spelling in JSON.
func (a *api) mark(payment gjson.Result) string {
	mark, _ := jsontext.AppendQuote(nil, a.status(payment)) // invalid UTF-8 is replaced
	for _, path := range a.ChangeFields {
		mark = append(append(mark, ','), canonical(payment.Get(path))...)
	}
	if len(mark) > maxMark || !utf8.Valid(mark) {
		sum := sha256.Sum256(mark)
		return hex.EncodeToString(sum[:])
	}
	return string(mark)
}

// canonical spells all empty values as nothing: a charge that appears with nothing refunded is no refund.
func canonical(value gjson.Result) []byte {
	text := jsontext.Value(value.Raw)
	// Integers stay exact beyond 2^53. A value that has no canonical form stays as it is.
	_ = text.Canonicalize(jsontext.CanonicalizeRawInts(false))
	for _, empty := range []string{"null", "false", "0", `""`, "[]", "{}"} {
		if bytes.Equal(text, []byte(empty)) {
			return nil
		}
	}
	return text
}
