package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAcknowledgingCoversNothingLaterThanItsPage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	v := w.signedIn(w.API.Key)
	send := func(form page) page {
		fields := append(form.hidden("as", "problem", "seen_at", "back"), "reason", "by hand")
		return v.post("problems/acknowledge", fields...)
	}
	stale := v.get("problems")
	w.publish("acme", "evt_2", "pay_2", `{}`)
	w.await("acme", "evt_2", webhook.Failed)
	refused := send(stale).is(http.StatusConflict).has("More has gone wrong", "by hand", "will not be tried again")
	refused.lacks("Send again")
	send(refused).has("The problem is acknowledged", "Nothing needs attention")
}
