package store

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// paymentCopy is what one source has stored of an order's payment.
type paymentCopy struct {
	webhook.OrderPayment
	changedAt int64
}

// withoutCopies returns each payment once, from the source that saw it change last. Two sources for one account at a
// provider both find its payments, and so does a source that replaces a deleted one. If each counted, half of the price
// would ship an order, and a deleted source's copy would stay paid after a refund.
func (r *Reader) withoutCopies(name webhook.Tenant, found []paymentCopy) (payments []webhook.OrderPayment, _ error) {
	slices.SortFunc(found, func(a, b paymentCopy) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.changedAt, a.changedAt),
			cmp.Compare(a.SourceID, b.SourceID))
	})
	for _, p := range found {
		isCopy := false
		for i := len(payments) - 1; !isCopy && i >= 0 && payments[i].ID == p.ID; i-- {
			var err error
			if isCopy, err = r.mayShareIDs(name, payments[i].SourceID, p.SourceID); err != nil {
				return nil, err
			}
		}
		if !isCopy {
			payments = append(payments, p.OrderPayment)
		}
	}
	return payments, nil
}

// mayShareIDs reports whether an id can name the same payment at two sources. It cannot if they are known to be of
// different providers, each of which may have a payment 77.
func (r *Reader) mayShareIDs(name webhook.Tenant, oneID, otherID string) (bool, error) {
	type provider struct{ name, api string }
	var providers [2]provider
	for i, id := range []string{oneID, otherID} {
		source, err := r.sourceEvenIfDamaged(name, id)
		if apperr.CodeOf(err) == apperr.CodeNotFound {
			return true, nil
		} else if err != nil {
			return false, err
		}
		providers[i] = provider{source.InForce.Provider, webhook.ZeroIfNull(source.InForce.Reconcile).BaseURL}
	}
	return providers[0] == providers[1], nil
}
