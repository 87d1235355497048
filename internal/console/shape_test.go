package console

import (
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestEveryStateOfAPaymentHasAWord(t *testing.T) {
	for _, state := range webhook.PaymentStates {
		if words["payment."+string(state)] == "" {
			t.Errorf("no word for the state %s", state)
		}
	}
	for _, dispute := range []webhook.Dispute{webhook.DisputeOpen, webhook.DisputeWon, webhook.DisputeLost} {
		if words["dispute."+string(dispute)] == "" {
			t.Errorf("no word for the dispute %s", dispute)
		}
	}
}

func TestAmountsHaveTheirCurrencysDecimals(t *testing.T) {
	for currency, want := range map[string]amount{
		"USD": {"12.50", "USD", false},
		"CLP": {"1250", "CLP", false},
		"KWD": {"1.250", "KWD", false},
		"ZZZ": {"1250", "ZZZ", true},
		"":    {"1250", "", true},
	} {
		if got := *amountOf(new(int64(1250)), currency); got != want {
			t.Errorf("%q: got %+v, want %+v", currency, got, want)
		}
	}
}

func TestAPaymentNamesItsSubscription(t *testing.T) {
	page, err := newPages(time.Now)[pageKey{"en", "payment"}]()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []webhook.Payment{{}, {Subscription: new("sub_1")}, {Subscription: new("sub_1"), Renewal: true}} {
		var html strings.Builder
		err := page.ExecuteTemplate(&html, "shape", shapeOf(&p))
		if err != nil || strings.Contains(html.String(), ">sub_1<") != (p.Subscription != nil) ||
			strings.Contains(html.String(), "A renewal") != p.Renewal {
			t.Errorf("%+v: %v\n%s", p, err, &html)
		}
	}
}
