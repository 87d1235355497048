package payment

import (
	"cmp"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Issuer is whoever gives out a source's payment ids. It is zero if that is not known, as for a deleted source.
type Issuer struct{ provider, api string }

// IssuerOf returns the issuer of a source with these settings.
func IssuerOf(settings webhook.SourceSettings) Issuer {
	return Issuer{settings.Provider, webhook.ZeroIfNull(settings.Reconcile).BaseURL}
}

// Copy is what one source has stored of an order's payment.
type Copy struct {
	webhook.OrderPayment
	ChangedAt time.Time
}

// WithoutCopies returns each of an order's payments once, from the source that saw it change last. Two sources for one
// account both find its payments, and so does a source that replaces a deleted one. If each counted, half of the price
// would ship an order, and a deleted source's copy would stay paid after a refund. Two issuers can each have a payment
// 77, and those stay apart. issuerOf is called only for an id that several sources have.
func WithoutCopies(found []Copy, issuerOf func(sourceID string) Issuer) []webhook.OrderPayment {
	byID := map[string][]Copy{}
	for _, p := range found {
		byID[p.ID] = append(byID[p.ID], p)
	}
	payments := []webhook.OrderPayment{}
	for _, p := range found {
		replaces := func(other Copy) bool {
			if cmp.Or(other.ChangedAt.Compare(p.ChangedAt), cmp.Compare(other.SourceID, p.SourceID)) <= 0 {
				return false
			}
			own, others := issuerOf(p.SourceID), issuerOf(other.SourceID)
			return own == others || own == Issuer{} || others == Issuer{}
		}
		if !slices.ContainsFunc(byID[p.ID], replaces) {
			payments = append(payments, p.OrderPayment)
		}
	}
	return payments
}
