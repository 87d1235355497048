package webhook

import "testing"

func TestOnlySlipsLookMistyped(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"bakery", "bakerry", true}, {"bakery", "Bakery", true}, {"bakery", "bakrey", true},
		{"la-esquina", "la_esquina", true}, {"merchant-41", "merchant41", true}, {"shop", "shp", true},
		{"merchant-41", "merchnt-41", true}, {"payment.paid", "payment.payed", true},
		{"bakery", "bakery", false}, {"merchant-41", "merchant-42", false}, {"merchant-4", "merchant-41", false},
		{"shop-a", "shop-b", false}, {"m-1-11", "m-11-1", false}, {"shop", "shop2", false},
		{"invoice.paid", "invoice.void", false}, {"order.paid", "order.unpaid", false},
		{"payment.refunded", "payment.refused", false},
	} {
		if got := LooksMistyped(c.a, c.b); got != c.want || LooksMistyped(c.b, c.a) != got {
			t.Errorf("%s and %s: got %t", c.a, c.b, got)
		}
	}
}

func TestMistypedEntryOfEventTypes(t *testing.T) {
	for entry, want := range map[string]bool{
		"payment.aproved": true, "payments.approved": true, "PAYMENT_APPROVED": true, "paymnt.*": true,
		"payment.approved payout.paid": true, "payment.rejected": false, "payout.*": false,
	} {
		if got := MistypedEntry([]string{"refund.created", entry}, "payment.approved"); (got == entry) != want {
			t.Errorf("%s: got %q", entry, got)
		}
	}
}
