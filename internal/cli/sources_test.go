package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// notify sends a provider's webhook to a source, and returns the answer's status.
func (p platform) notify(source string, n providertest.Notification) int {
	request, err := n.Request(p.t.Context(), p.node.URL+"/in/"+source, time.Now())
	servertest.Must(p.t, err)
	response, err := p.node.API.HTTP.Do(request)
	servertest.Must(p.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestASourceFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	p, payment := newPlatform(t), providertest.Stripe(providertest.Options{}).Create(100)
	has(t, p.ok("sources create stripe --tenant acme --id in"), "Webhook URL "+p.node.URL+"/in/in", "Secret missing")
	lacks(t, p.ok("sources update in --secret whsec_hunter2"), "hunter2")
	equal(t, "under another secret", p.notify("in", payment), http.StatusUnauthorized)
	servertest.Must(t, p.node.RunChores(t.Context()))
	p.until("sources show in", "wrong_secret")

	has(t, p.ok("sources rotate in --overlap 1h --secret "+providertest.Secret), "stays valid for 1h")
	has(t, p.ok("sources list"), "in acme stripe rotating 1")
	has(t, p.ok("sources update in --reset previous-secret"), "Secret set")
	equal(t, "under the right secret", p.notify("in", payment), http.StatusOK)

	again := asJSON[webhook.Receipt](p.terminalUser, "events reprocess --reason bug", payment.PaymentID)
	has(t, p.ok("events show", again.ID), "Reprocess of evt_", "Source in (stripe)")
	has(t, again.Warning, "no endpoint takes")
	has(t, p.ok("events reprocess --reason bug", again.ID), "Nothing was sent")
	has(t, p.ok("watches add in", payment.PaymentID), "does not reconcile")
	has(t, p.fails("reconcile run in"), "--reconcile-token with")
	has(t, p.fails("sources update in --reconcile-every 1m"), "--reconcile-token: is required")
	p.ok("sources delete in")
	has(t, p.ok("sources list"), "No sources")
}

func TestASourceBySettingsAlone(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	has(t, p.fails("sources create hmac --tenant acme"), "--hmac-header")
	p.ok("sources create hmac --tenant acme --id own --secret s3cret --type-field kind --payment-id-field pay.id " +
		"--hmac-header X-Sig --hmac-prefix v1= --hmac-algorithm sha512 --hmac-encoding base64 --hmac-signed-text {timestamp}.{body} --hmac-timestamp-header X-Time --hmac-id-field id " +
		"--reconcile-token hunter2 --reconcile-base-url http://127.0.0.1:1 --reconcile-rate-limit 2 --reconcile-amount-units minor --reconcile-lookup-path /p/{id} " +
		"--reconcile-token-header X-Key --reconcile-status-field state --reconcile-final-statuses done,void --reconcile-change-fields refunded")
	changed := p.ok("sources update own --reconcile-every 1m --hmac-id-header X-Id --hmac-id-field", "")
	has(t, changed, "X-Sig: v1=<base64 HMAC of {timestamp}.{body}>", "Algorithm sha512", "Event id in X-Id", "pay.id",
		"every 1m, with at most 2 requests", "127.0.0.1:1/p/{id}", "done, void")
	lacks(t, changed, "hunter2", "s3cret")
	has(t, p.ok("sources update own --reset reconcile"), "Reconciles no")
}

func TestWatchesFindWhatNoWebhookAnnounced(t *testing.T) {
	t.Parallel()
	p, mock := newPlatform(t), providertest.Stripe(providertest.Options{})
	api := httptest.NewServer(mock)
	t.Cleanup(api.Close)
	first, second := mock.Create(100).PaymentID, mock.Create(200).PaymentID
	has(t, p.ok("reconcile status"), "No source reconciles")
	p.ok("sources create stripe --tenant acme --id in --reconcile-every 1d --reconcile-token "+providertest.Token+
		" --reconcile-base-url", api.URL)

	for name, content := range savedAs(t, first+"\n "+second+" \n"+first+"\n") {
		added := asLines[webhook.Watch](p.terminalUser, "watches add in --file", fileWith(t, content))
		if len(added) != 2 || added[0].PaymentID != first || added[1].PaymentID != second {
			t.Errorf("%s: added %+v", name, added)
		}
	}
	has(t, p.until("watches show in "+first, mock.Status(providertest.Pending)), "Watch open")
	has(t, p.ok("reconcile status"), "in acme 2")

	mock.Move(first, providertest.Paid)
	// a run does not restart a lookup that is under way
	servertest.Eventually(t, "a run finds the change", func() bool {
		has(t, p.ok("reconcile run in"), "Started a catch-up")
		return !asJSON[webhook.Watch](p.terminalUser, "watches show in", first).Open
	})
	// The event that catch-up finds is a hint, which opens the watch again for one more lookup.
	servertest.Eventually(t, "only the second payment is open", func() bool {
		open := p.ok("watches list in --open")
		return strings.Contains(open, second) && !strings.Contains(open, first)
	})
	has(t, p.until("reconcile status in", "1, the oldest since"), "only a lookup found", first+" succeeded")
	has(t, p.ok("payments show "+first+" --source in"), "Source in", `"status":"succeeded"`)
}

func TestWatchesAddRefusesWhatIsNoListOfIDs(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.ok("sources create standard --tenant acme --id in")
	has(t, p.typing("pay_1\npay_2;12,50\n\n1.23457E+11\n\"pay_3\"\npay_\xf1\n").fails("watches add in --file -"),
		"nothing was sent", "line 2:", "other columns",
		"line 4: 1.23457E+11 is a number that a spreadsheet has rounded", "line 5:", "line 6:")
	has(t, p.fails("watches add in"), "no payment was given")
	has(t, p.fails("watches add out pay_1 --tenant acme"), "stopped at pay_1, with 0 of 1 added")
}
