package sample

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxAmount stays exact in any language's numbers, in any provider's units, and is shorter than any id.
const maxAmount = 999_999_999_999

// A Sale is what a story is told about.
type Sale struct {
	PaymentID string // a fresh one if empty
	Reference string
	Amount    int64  // in minor units
	Currency  string // in capitals
	SourceID  string
	Live      bool
}

// Check refuses a sale that the story cannot be told about. Its errors name the command's flags.
func (s Story) Check(sale Sale) error {
	if _, known := money.Decimals(sale.Currency); !known {
		return apperr.Invalid("currency", "must be a code of ISO 4217, such as USD")
	}
	if sale.Amount < 1 || sale.Amount > maxAmount {
		return apperr.Invalid("amount", "must be from 1 to %d, in minor units: 5000 is 50.00 USD", maxAmount)
	}
	if sale.Amount == 1 && s.refundsAPart() {
		return apperr.Invalid("amount", "must be at least 2 for a part of it to be refunded")
	}
	if s.splitsIntoNothing(sale.Amount) {
		return apperr.Invalid("amount", "must be at least 2 for a part of it to be paid")
	}
	if sale.PaymentID != "" {
		if err := webhook.CheckPaymentID("payment", sale.PaymentID); err != nil {
			return err
		}
	}
	return cmp.Or(webhook.CheckReference(sale.Reference), webhook.IDSpelling.Check("source", sale.SourceID))
}
