package webhook

import (
	"slices"
	"testing"
)

func TestLookalikesAgreeWithComparingEachPair(t *testing.T) {
	names := []string{
		"acme", "ACME", "acne", "amce", "acmes", "ac-me", "acm", "shop-41", "shop_41", "shop41", "shop-42", "shup-41",
		"shop-4-1", "41-shop", "big.shop", "bigshop", "big-ship", "mayl", "mail", "yard", "iarn", "zebra", "",
	}
	var all Lookalikes
	for _, name := range names {
		all.Add(name)
	}
	for _, name := range names {
		var want []int
		for place, other := range names {
			if LooksMistyped(other, name) {
				want = append(want, place)
			}
		}
		if got := all.Of(name); !slices.Equal(got, want) {
			t.Errorf("%q looks like the names at %v, want %v", name, got, want)
		}
	}
}
