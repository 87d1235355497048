package payment

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
)

func TestRequestsThatStartLateKeepAHighRateLimit(t *testing.T) {
	for _, limit := range []int{26, 100, 1000} {
		// One second can see its own requests, and all that a slow commit had leased before it.
		if most := int((time.Second+pace.Lookahead)/requestGap(float64(limit))) + 1; most > limit {
			t.Errorf("%d requests can start in one second under a limit of %d", most, limit)
		}
	}
	if gap := requestGap(20); gap != time.Second/20 {
		t.Errorf("the default limit has a gap of %s", gap)
	}
}
