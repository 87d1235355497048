package strictjson_test

import (
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/lib/strictjson"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAnAmountInMajorUnitsIsToldItsUnit(t *testing.T) {
	for _, amount := range []string{`50.00`, `"50.00"`} {
		err := strictjson.Decode([]byte(`{"amount":`+amount+`}`), new(webhook.OrderRequest))
		if err == nil || !strings.Contains(err.Error(), "5000 for 50.00 USD") {
			t.Errorf("the amount %s gives %v", amount, err)
		}
	}
}
