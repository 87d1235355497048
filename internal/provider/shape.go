package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// commonStates are the words that providers commonly use, for a source without states of its own.
var commonStates = webhook.StateMap{
	Pending: []string{
		"pending", "created", "open", "unpaid", "processing", "in_process", "requires_action",
		"requires_payment_method",
	},
	Authorized:  []string{"authorized", "authorised", "requires_capture"},
	Paid:        []string{"paid", "approved", "succeeded", "success", "captured", "completed", "partially_refunded"},
	Disputed:    []string{"disputed", "in_mediation"},
	Refunded:    []string{"refunded"},
	ChargedBack: []string{"charged_back"},
	Failed:      []string{"failed", "rejected", "declined"},
	Cancelled:   []string{"cancelled", "canceled", "voided"},
	Expired:     []string{"expired"},
}

// Fields are the parts of a payment as a provider's answer has them. An empty one is not in the answer.
type Fields struct {
	State   webhook.PaymentState
	Dispute webhook.Dispute

	Amount, Currency, Reference string
	Refunded                    string // "0" if the answer shows that there is no refund
	// MoreRefunded holds further refunds, for a provider that gives no sum.
	MoreRefunded []string
	// MoreAmount holds further parts of the amount, such as later captures.
	MoreAmount []string

	Subscription string
	Renewal      bool // the payment is of a subscription, and does not begin it

	Units webhook.AmountUnits
	// Decimals replaces Units, for a provider whose minor units are not always those of ISO 4217.
	// It returns how many decimals the provider's whole numbers stand for.
	Decimals func(currency string) (int, error)
}

// FirstAt returns the first string or number that a JSON body has at one of the paths.
func FirstAt(body []byte, paths ...string) string {
	for _, path := range paths {
		if value := Field(body, path); value != "" {
			return value
		}
	}
	return ""
}

// FindingOf returns the finding of an answer that needs no further request, given the fields that were read from it.
func (a API) FindingOf(body []byte, fields Fields) payment.Finding {
	finding := a.NewFinding(body)
	a.Shape(&finding, fields)
	return finding
}

// Shape gives a finding its payment, in the fields that all providers share.
// The source's own settings win over the provider's fields.
// What cannot be read stays nil, with the reason among the finding's warnings.
func (a API) Shape(finding *payment.Finding, fields Fields) {
	fields = a.override(*finding, fields)
	warn := func(format string, args ...any) {
		finding.Warnings = append(finding.Warnings, fmt.Sprintf(format, args...))
	}
	p := &webhook.Payment{State: fields.State, Dispute: webhook.NullIfZero(fields.Dispute), Renewal: fields.Renewal}
	if webhook.CheckPaymentID("", fields.Subscription) == nil {
		p.Subscription = &fields.Subscription
	}
	finding.Payment = p
	if p.State == webhook.PaymentUnknown {
		warn("state: the provider's status has no mapping; add it to reconcile.states")
	}

	currency := strings.ToUpper(strings.TrimSpace(cmp.Or(fields.Currency, a.Currency)))
	if money.IsCode(currency) {
		p.Currency = &currency
	} else {
		warn("currency: the answer has no code of three letters; set reconcile.currency_field or reconcile.currency")
	}
	var err error
	if p.Amount, err = fields.sum(currency, "amount_field",
		append([]string{fields.Amount}, fields.MoreAmount...)...); err != nil {
		warn("amount: %v", err)
	}
	switch p.State {
	case webhook.PaymentRefunded:
		p.Refunded = p.Amount
	case webhook.PaymentPaid, webhook.PaymentChargedBack, webhook.PaymentUnknown:
		if p.Refunded, err = fields.sum(currency, "refunded_field",
			append([]string{fields.Refunded}, fields.MoreRefunded...)...); err != nil {
			warn("refunded: %v", err)
		}
	default: // money that was never taken cannot have been given back
		p.Refunded = new(int64(0))
	}
	if p.State == webhook.PaymentPaid && webhook.ZeroIfNull(p.Amount) > 0 &&
		webhook.ZeroIfNull(p.Refunded) >= *p.Amount {
		p.State, p.Refunded = webhook.PaymentRefunded, p.Amount
	}

	if webhook.CheckReference(fields.Reference) == nil {
		p.Reference = webhook.NullIfZero(fields.Reference)
	} else {
		warn("reference: the provider's is over %d bytes or holds control characters", webhook.MaxReference)
	}
}

func (a API) override(finding payment.Finding, f Fields) Fields {
	if mapping, mapped := webhook.ZeroIfNull(a.States).Find(finding.Status); mapped {
		f.State, f.Dispute = mapping.State, cmp.Or(mapping.Dispute, f.Dispute)
	}
	if a.AmountUnits != "" {
		f.Units, f.Decimals = a.AmountUnits, nil
	}
	if a.AmountField != "" {
		f.Amount, f.MoreAmount = Field(finding.Body, a.AmountField), nil
	}
	if a.RefundedField != "" {
		f.Refunded, f.MoreRefunded = RefundAt(finding.Body, a.RefundedField), nil
	}
	if a.CurrencyField != "" {
		f.Currency = Field(finding.Body, a.CurrencyField)
	}
	if a.ReferenceField != "" {
		f.Reference = Field(finding.Body, a.ReferenceField)
	}
	return f
}

// RefundAt returns the refunded amount at a path that is known to hold it. Providers leave it out, or null, until there
// is a refund.
func RefundAt(body []byte, path string) string {
	value := ValueAt(body, path)
	if value.Type == gjson.Null {
		return "0"
	}
	return Scalar(value)
}

// sum adds up amounts in the minor units of ISO 4217. Its error names the setting that could mend it.
func (f Fields) sum(currency, setting string, amounts ...string) (*int64, error) {
	var total int64
	for _, text := range amounts {
		if text == "" {
			return nil, fmt.Errorf("the answer has no number for it; set reconcile.%s", setting)
		}
		amount, err := f.inMinorUnits(strings.TrimSpace(text), currency)
		if err != nil {
			return nil, err
		}
		if total += amount; total > money.Max {
			return nil, money.ErrTooLarge
		}
	}
	return &total, nil
}

func (f Fields) inMinorUnits(text, currency string) (int64, error) {
	if f.Decimals == nil && f.Units == webhook.MinorUnits {
		if strings.Contains(text, ".") {
			return 0, errors.New("it has decimals, so it is not in minor units; set reconcile.amount_units to major")
		}
		return money.Shift(text, 0)
	}
	shift, known := money.Decimals(currency)
	if !known {
		return 0, errors.New("it cannot be turned into minor units without a currency of ISO 4217")
	}
	if f.Decimals != nil {
		given, err := f.Decimals(currency)
		if err != nil {
			return 0, err
		}
		shift -= given
	}
	return money.Shift(text, shift)
}

// InferOutcome works out how a dispute ended, for a provider whose status shows one only while it is open: a payment
// that was disputed and is paid again was won, and one that is refunded was lost.
func InferOutcome(found, known *webhook.Payment) {
	if found == nil || found.Dispute != nil || known == nil || known.Dispute == nil {
		return
	}
	found.Dispute = known.Dispute
	switch {
	case found.State == webhook.PaymentPaid:
		found.Dispute = new(webhook.DisputeWon)
	case found.State == webhook.PaymentRefunded && *known.Dispute == webhook.DisputeOpen:
		found.Dispute = new(webhook.DisputeLost)
	}
}

var disputeRank = []webhook.Dispute{"", webhook.DisputeWon, webhook.DisputeOpen, webhook.DisputeLost}

// Worse sums up two disputes of one payment: one that is lost decides, and then one that is open.
func Worse(a, b webhook.Dispute) webhook.Dispute {
	return disputeRank[max(slices.Index(disputeRank, a), slices.Index(disputeRank, b))]
}

// KnownDispute returns the dispute that the last lookup found. A lookup that finds none, or may not read them, keeps
// that one, so that a lagging list cannot make a dispute vanish.
func KnownDispute(query payment.Query) webhook.Dispute {
	return webhook.ZeroIfNull(webhook.ZeroIfNull(query.Known).Dispute)
}

// CanBeDisputed reports whether money has been taken.
func (f *Fields) CanBeDisputed() bool {
	return f.State == webhook.PaymentPaid || f.State == webhook.PaymentRefunded || f.State == webhook.PaymentChargedBack
}

// SetDispute gives the payment its dispute. One that is lost makes it charged back, even if it was for part of the
// amount.
func (f *Fields) SetDispute(dispute webhook.Dispute) {
	if f.Dispute = dispute; dispute == webhook.DisputeLost {
		f.State = webhook.PaymentChargedBack
	}
}
